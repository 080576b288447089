//! Tests of `ceed-io` through its public interface.

#[path = "../../../tests/support/allocator.rs"]
mod allocator;
mod bal;
mod broken_gmsh;
mod broken_market;
#[path = "../../../tests/support/data.rs"]
mod data;
mod gmsh;
mod gmsh_writer;
mod listed;
mod market;
mod mesh;
mod mesh_support;
mod petsc;
mod real_data;
mod reservoir;
mod saved;
mod scarce;
mod support;
mod vtu;
mod wells;
mod writing;
