use std::path::PathBuf;

use cltape_source::{Options, analyze};

#[track_caller]
fn check(options: &str, dirs: &[&str], rest: &str) {
    let options = Options::parse(options.as_bytes());
    assert_eq!(options.include_dirs(), dirs.iter().map(PathBuf::from).collect::<Vec<_>>());
    assert_eq!(options.without_include_dirs(), rest);
}

#[track_caller]
fn check_holds(options: &str, condition: &str) {
    let source = format!("#if {condition}\nkernel void k() {{}}\n#else\n#error\n#endif");
    let analysis = analyze(source.as_bytes(), &Options::parse(options.as_bytes()), &[]);
    assert_eq!(analysis.map(|analysis| analysis.kernels.len()), Ok(1));
}

#[test]
fn include_directories() {
    check("", &[], "");
    check(" -I a\t-Ib\n-w  -I", &["a", "b"], "-w");
    check(r#"-I "a b" -I"c d" -I 'e f' -I g\ h "-Ii j""#, &["a b", "c d", "e f", "g h", "i j"], "");
    check(r"-I C:\a\b", &[r"C:\a\b"], "");
    check(r#"-D  A="x  -I y" -I a -D -Ib"#, &["a"], r#"-D A="x  -I y" -D -Ib"#);
    check(r#"-w -I "open end"#, &["open end"], "-w");
}

#[test]
fn a_path_never_hides_another_option() {
    check("-I o'brien -DN=1", &["o'brien"], "-DN=1");
    check("-I o'brien -DN=1 -Id'arcy", &["o'brien", "d'arcy"], "-DN=1");
    check("-I 'a -DN=1 b'", &["a -DN=1 b"], "-I 'a -DN=1 b'");
    check("-I a\"b -DN=1", &["ab -DN=1"], "-I a\"b -DN=1");
    check("-I -DN=1", &["-DN=1"], "-I -DN=1");
    let [one, other] =
        [b"-DC='\xFE'", b"-DC='\xFF'"].map(|it| Options::parse(it).without_include_dirs());
    assert_ne!(one, other);
}

#[test]
fn an_unknown_option_leaves_nothing_known() {
    for options in ["-Wp,-DA", "-Xclang -a", "@file", "-imacros a", "-DA=\"1 -DB\""] {
        let error = analyze(b"", &Options::parse(options.as_bytes()), &[]).unwrap_err();
        assert_eq!(error.to_string(), "build options: cannot analyse an unknown option");
    }
    check_holds("-cl-mad-enable -w -Werror -g -O3 -fno-bin-source", "1");
}

#[test]
fn definitions() {
    check_holds("-DA -D B -DC=3 -D D=4", "A + B + C + D == 9");
    check_holds("-DA= -DB=1==1", "A B");
    check_holds("-DA -UA -U B -DB -DC=1 -DC=2", "!defined A && B && C == 2");
    check_holds(r#"-D A="1 + 2" -D "B=3 * 4" -DC='5 - 1'"#, "A + B + C == 19");
    check_holds("-DF(x)=x*2 -DC=','", "F(3) == 6 && C == 44");
    check_holds(r"-DA='\n' -DB='\'' -DC='\x41'", "A == 10 && B == 39 && C == 65");
    check_holds(r"-DA=/* -DB=a\b -DC", "C");
    check_holds("-D 'A=1\n#define B' -U 'C\r#define B'", "A && !defined B");
}

#[test]
fn cpp_is_refused() {
    let error = analyze(b"", &Options::parse(b"-cl-std=CLC++2021"), &[]).unwrap_err();
    assert_eq!(error.to_string(), "build options: cannot analyse C++ kernels");
    check_holds("-cl-std=CL3.0", "!defined __cplusplus");
}
