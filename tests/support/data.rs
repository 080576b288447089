//! The test data, in the folder that `CEED_TEST_DATA` names; by default `../shared/data` from the workspace.

use std::path::{Path, PathBuf};

/// The path of one of its folders, or of a file, gzipped or not.
pub fn data(name: &str) -> PathBuf {
    let workspace =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().find(|path| path.join("Cargo.lock").exists());
    let default = || workspace.expect("the crate is in the workspace").join("../shared/data");
    let folder = std::env::var_os("CEED_TEST_DATA").map_or_else(default, PathBuf::from);
    let found = [folder.join(name), folder.join(format!("{name}.gz"))].into_iter().find(|path| path.exists());
    found.unwrap_or_else(|| panic!("{name} is not in {}; set CEED_TEST_DATA", folder.display()))
}
