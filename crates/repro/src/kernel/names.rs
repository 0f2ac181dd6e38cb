//! Giving the user's functions, types and variables names that say nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Code, Token, is_name};

/// The words of a token with what lies between them. Only a directive has more than one.
fn words(token: &str) -> Vec<&str> {
    if !token.starts_with('#') {
        return vec![token];
    }
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let runs = token.as_bytes().chunk_by(|one, other| is_word(one) == is_word(other));
    runs.filter_map(|run| str::from_utf8(run).ok()).collect()
}

/// Whether a name after a dot could pick the components of a vector.
fn is_swizzle(name: &str) -> bool {
    let is_made_of = |text: &str, letters: &str| text.chars().all(|it| letters.contains(it));
    let digits = name.strip_prefix(['s', 'S']).filter(|digits| !digits.is_empty());
    matches!(name, "lo" | "hi" | "even" | "odd")
        || (name.len() <= 4 && (is_made_of(name, "xyzw") || is_made_of(name, "rgba")))
        || digits.is_some_and(|digits| is_made_of(digits, "0123456789abcdefABCDEF"))
}

impl Code {
    fn is_member(&self, at: usize) -> bool {
        matches!(self.at(at.wrapping_sub(1)), "." | "->")
    }

    /// The user's names, in the order of their first use: those that are `declared`, and those of
    /// labels and macros. One that may be a swizzle is left out.
    pub(crate) fn own_names(&self, declared: &FxHashSet<String>) -> Vec<String> {
        let (mut own, mut seen) = (FxHashSet::default(), FxHashSet::default());
        for at in 0..self.len() {
            own.extend((self.at(at) == "goto").then(|| self.at(at + 1)));
            seen.extend((self.is_member(at) && is_swizzle(self.at(at))).then(|| self.at(at)));
            if let [_, "define", _, name, rest @ ..] = &words(self.at(at))[..] {
                let has_parameters = rest.first().is_some_and(|next| next.starts_with('('));
                let parameters = rest.iter().take_while(|it| has_parameters && !it.contains(')'));
                own.extend(parameters.chain([name]));
            }
        }
        let all = self.tokens.iter().flat_map(|token| words(token));
        let is_own =
            |word: &&str| is_name(word) && (declared.contains(*word) || own.contains(word));
        all.filter(is_own).filter(|word| seen.insert(word)).map(String::from).collect()
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.tokens.iter().any(|token| words(token).contains(&name))
    }

    /// The code with these names replaced, and the new name of each.
    pub(crate) fn renamed(&self, names: &[String]) -> (Code, FxHashMap<String, String>) {
        let mut letters = FxHashMap::default();
        letters
            .extend((0..self.len()).filter(|&at| self.is_member(at)).map(|at| (self.at(at), 'm')));
        let items = self.items();
        for (span, function) in &items {
            if let Some(function) = function {
                letters.insert(&function.name, if function.is_kernel { 'k' } else { 'f' });
            } else if matches!(self.at(span.start), "typedef" | "struct" | "union") {
                letters.extend(self.declared(span.clone()).into_iter().map(|name| (name, 'T')));
            }
        }
        let mut taken: FxHashSet<_> = self.tokens.iter().flat_map(|token| words(token)).collect();
        names.iter().for_each(|name| _ = taken.remove(&**name));
        let (mut counts, mut new) = (FxHashMap::default(), FxHashMap::default());
        for name in names {
            let letter = letters.get(&**name).copied().unwrap_or('v');
            let mut fresh = counts.entry(letter).or_insert(1..).map(|it| format!("{letter}{it}"));
            new.extend(fresh.find(|it| !taken.contains(&**it)).map(|it| (name.clone(), it)));
        }
        let macros: FxHashSet<_> =
            self.tokens.iter().filter_map(|it| words(it).get(3).copied()).collect();
        let rename = |(at, token): (usize, &Token)| {
            // A variable may have the name of a built-in function, such as `step`.
            let is_built_in = self.at(at + 1) == "(" && !letters.contains_key(&**token);
            let replace = |word| match new.get(word) {
                Some(name) if !is_built_in || macros.contains(word) => name.as_str(),
                _ => word,
            };
            Token::from(words(token).into_iter().map(replace).collect::<String>())
        };
        (Code::new(self.tokens.iter().enumerate().map(rename).collect()), new)
    }
}
