//! Gmsh files of every version and encoding. A mesh that is read can be numbered.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mesh) = ceed_io::mesh::read(ceed_fuzz::file(bytes)) else { return };
    let nodes = mesh.number(3).unwrap();
    assert_eq!(mesh.positions(&nodes).unwrap().len(), nodes.count() * mesh.dimension());
    let parts = mesh.part_names().into_iter().filter_map(|name| mesh.part(name).ok());
    for faces in parts.chain([mesh.boundary()]) {
        assert!(nodes.nodes_on(&faces).unwrap().iter().all(|&node| (node as usize) < nodes.count()));
    }
    for name in mesh.region_names() {
        assert!(mesh.region(name).unwrap().iter().all(|&cell| (cell as usize) < mesh.cells()));
    }
});
