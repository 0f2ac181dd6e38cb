//! The devices that are part of cltape. Each is `captures/NAME/profile.ron`.

macro_rules! built_in {
    ($($name:literal)*) => {
        const FILES: &[(&str, &str)] =
            &[$(($name, include_str!(concat!("../../../captures/", $name, "/profile.ron")))),*];
    };
}

built_in! {
    "adreno-650"
    "amd-app-cpu"
    "clover-and-amd-app"
    "clover-caicos"
    "fglrx-crash"
    "mali-g610"
    "mali-t628"
    "mali-t628-no-node"
    "mali-t628-r3p0"
    "no-platforms"
    "nvidia-h200"
    "pocl"
    "pocl-jetson-nano"
    "pocl-xavier"
    "vc4cl"
    "vivante-imx6"
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|file| file.0)
}

pub fn text(name: &str) -> Option<&'static str> {
    FILES.iter().find(|file| file.0 == name).map(|file| file.1)
}
