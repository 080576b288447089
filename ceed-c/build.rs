//! Gives the shared library the name that programs look for. Before 1.0, each minor version has its own ABI.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        let (major, minor) = (env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"));
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libceedrs.so.{major}.{minor}");
    }
}
