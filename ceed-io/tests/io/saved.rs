//! Every text format, as editors and other programs save it.

use ceed_io::{bal, mesh, read_block_sizes, read_matrix, read_vector};

use crate::gmsh_writer::{encodings, two_cubes};
use crate::support::{assert_refused, file, gzip, market};

/// Checks that `read` gives the same for each way of saving `clean`, and for the `others`.
fn check(clean: &str, others: &[String], read: impl Fn(&std::path::Path) -> String) {
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    let mut variants: Vec<Vec<u8>> = vec![utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), gzip(&marked)];
    for ending in ["\r\n", "\r", "\r\r\n", "\n\n", " \t\n", "\n \t"] {
        variants.push(clean.replace('\n', ending).into());
    }
    variants.extend([clean.replace(' ', "\t"), clean.replace(' ', "   "), marked.clone()].map(Vec::from));
    variants.extend([clean.trim_end().into(), format!("\n\n{clean}\n\n").into()]);
    variants
        .extend(others.iter().inspect(|other| assert_ne!(*other, clean)).map(|other| other.clone().into()));
    let expected = read(file(clean).path());
    for (k, variant) in variants.iter().enumerate() {
        assert_eq!(read(file(variant).path()), expected, "variant {k}");
    }
}

#[test]
fn matrices_and_vectors_are_the_same() {
    let entries: String = (1..=40).map(|k| format!("{k} 1 {k}.5e-1\n")).collect();
    let values: String = (1..=40).map(|k| format!("{k}.5e-1\n")).collect();
    for clean in [
        market("coordinate real general", &format!("40 1 40\n{entries}")),
        market("array real general", &format!("40 1\n{values}")),
    ] {
        check(&clean, &[clean.replace("e-1", "D-01"), clean.to_uppercase()], |path| {
            format!("{:?}", (read_matrix(path).unwrap(), read_vector(path).unwrap()))
        });
    }
}

#[test]
fn bundle_adjustment_problems_are_the_same() {
    let clean = format!("1 2 2\n0 1 1.5e2 -2\n0 0 3 4\n{}", "2.5e-1\n".repeat(15));
    check(&clean, &["E", "D", "d"].map(|letter| clean.replace('e', letter)), |path| {
        format!("{:?}", bal::read(path).unwrap())
    });
}

#[test]
fn meshes_are_the_same() {
    for encoding in encodings().into_iter().filter(|encoding| !encoding.binary) {
        let clean = String::from_utf8(two_cubes().write(encoding)).unwrap().replace(" 100% ", "_");
        check(&clean, &[clean.replace("$EndNodes", "$ENDNODES").replace("$Elements", "$elements")], |path| {
            let mesh = mesh::read(path).unwrap();
            let regions = Vec::from_iter(mesh.region_names().iter().map(|name| mesh.region(name).unwrap()));
            format!("{:?}", (mesh.coordinates(), mesh.geometry().offsets(), mesh.part_names(), regions))
        });
    }
}

#[test]
fn block_sizes_are_the_same() {
    let others = ["# sizes\n3.000000000000000000e+00\n1.0D0 % a well\n+02 # the last"].map(String::from);
    check("3 1\n2\n", &others, |path| {
        assert_eq!(read_block_sizes(path, 6).unwrap(), [3, 1, 2]);
        String::new()
    });
}

#[test]
fn a_bad_block_size_gets_its_line_and_cause() {
    for word in ["0", "-1", "1.5", "1,2", "nan", "inf"] {
        let expected = format!("line 2: expected a block size of 1 or more, found `{word}`");
        assert_refused(read_block_sizes(file(format!("3\r{word}\r")), 6), &expected);
    }
    assert_refused(read_block_sizes(file("3 2"), 6), "add up to 5, but the matrix has 6 rows");
    assert_refused(read_block_sizes(file("3\n1e30\n1"), 6), "line 2: the sizes add up to more than");
    assert_refused(read_block_sizes(file(vec![b'1'; 1 << 24]), 6), "line 1: the line is longer than");
}
