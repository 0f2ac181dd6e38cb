//! The devices that are part of cltape. Each is `captures/NAME/profile.ron`.

macro_rules! built_in {
    ($($name:literal)*) => {
        const FILES: &[(&str, &str)] =
            &[$(($name, include_str!(concat!("../../../captures/", $name, "/profile.ron")))),*];
    };
}

built_in! {
    "no-platforms"
    "pocl"
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|file| file.0)
}

pub fn text(name: &str) -> Option<&'static str> {
    FILES.iter().find(|file| file.0 == name).map(|file| file.1)
}
