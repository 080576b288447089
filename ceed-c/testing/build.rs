//! Generates the C header into `OUT_DIR`, for a test to compare with the committed one.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../src\ncargo::rerun-if-changed=../cbindgen.toml");
    let builder = cbindgen::Builder::new().with_config(cbindgen::Config::from_file("../cbindgen.toml")?);
    let mut header = Vec::new();
    builder.with_src("../src/lib.rs").generate()?.write(&mut header);
    // cbindgen has one prefix for all names.
    let header = String::from_utf8(header)?.replace("#define ceedrs_", "#define CEEDRS_");
    Ok(std::fs::write(std::env::var("OUT_DIR")? + "/ceedrs.h", header)?)
}
