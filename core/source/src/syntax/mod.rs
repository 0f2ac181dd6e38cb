//! From bytes to tokens and directives: translation phases 1 to 3 (C99 5.1.1.2).

mod file;
mod lex;
mod splice;
mod token;

pub(crate) use file::{File, Section, SectionKind, Test};
pub(crate) use lex::single_token;
pub(crate) use splice::mentions;
pub(crate) use token::{Spellings, Symbol, Token, TokenKind, starts_identifier};
