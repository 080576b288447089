//! The committed C header.

use std::path::Path;

use ceed_plugin_testing::{ROOT, check_header};

const GENERATED: &str = include_str!(concat!(env!("OUT_DIR"), "/ceed_plugin.h"));

#[test]
fn it_is_up_to_date_and_fits_cxx_beside_libceed() {
    check_header(&Path::new(ROOT).join("ceed-plugin/include/ceed_plugin.h"), GENERATED);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn it_keeps_the_numbers_and_places_that_plugins_were_built_with() -> std::io::Result<()> {
    ceed_plugin_testing::c_plugin("plugins/testing/c/layout.c", &[], tempfile::tempdir()?.path(), "layout");
    Ok(())
}
