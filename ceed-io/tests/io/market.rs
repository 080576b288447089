//! Sound Matrix Market files.

use crate::support::{Random, assert_refused, bits, gzip, market, matrix, triplets, vector};

fn entries(kind: &str, body: &str) -> Vec<(u32, u32, f64)> {
    triplets(&matrix(market(kind, body)).unwrap())
}

#[test]
fn entries_keep_their_order_duplicates_and_zeros() {
    let read = matrix(market("coordinate real general", "2 3 3\n2 3 1.5\n1 1 0\n2 3 -4\n")).unwrap();
    assert_eq!(triplets(&read), [(1, 2, 1.5), (0, 0, 0.0), (1, 2, -4.0)]);
    assert_eq!((read.rows, read.columns, read.block_size, read.rhs), (2, 3, 1, None));
    assert_eq!(read.format.to_string(), "Matrix Market coordinate real general");
}

#[test]
fn symmetry_is_expanded_from_either_triangle() {
    for kind in ["coordinate real symmetric", "coordinate double hermitian", "coordinate integer symmetric"] {
        let expected = [(0, 0, 7.0), (1, 0, 2.0), (0, 1, 2.0), (1, 2, 3.0), (2, 1, 3.0)];
        assert_eq!(entries(kind, "3 3 3\n1 1 7\n2 1 2\n2 3 3\n"), expected);
    }
}

#[test]
fn skew_symmetry_negates_the_mirror() {
    let read = entries("coordinate real skew-symmetric", "2 2 2\n2 1 5\n2 2 0\n");
    assert_eq!(read, [(1, 0, 5.0), (0, 1, -5.0), (1, 1, 0.0)]);
}

#[test]
fn pattern_entries_are_one() {
    assert_eq!(entries("coordinate pattern symmetric", "2 2 1\n2 1\n"), [(1, 0, 1.0), (0, 1, 1.0)]);
}

#[test]
fn arrays_run_down_the_columns_of_their_stored_part() {
    assert_eq!(
        entries("array real general", "2 2\n1\n2\n0\n4\n"),
        [(0, 0, 1.0), (1, 0, 2.0), (0, 1, 0.0), (1, 1, 4.0)]
    );
    assert_eq!(
        entries("array real symmetric", "2 2\n1\n2\n3\n"),
        [(0, 0, 1.0), (1, 0, 2.0), (0, 1, 2.0), (1, 1, 3.0)]
    );
    assert_eq!(
        entries("array integer skew-symmetric", "3 3\n1\n2\n3\n"),
        [(1, 0, 1.0), (0, 1, -1.0), (2, 0, 2.0), (0, 2, -2.0), (2, 1, 3.0), (1, 2, -3.0)]
    );
}

#[test]
fn the_smallest_and_largest_shapes_read() {
    assert_eq!(entries("coordinate real general", "0 0 0\n"), []);
    assert_eq!(entries("array real general", "0 4294967295\n"), []);
    let last = u32::MAX - 1;
    assert_eq!(
        entries("coordinate real general", "4294967295 4294967295 1\n4294967295 4294967295 2\n"),
        [(last, last, 2.0)]
    );
}

#[test]
fn flows_comment_gives_the_size_of_square_blocks() {
    let block_size = |shape| {
        let body = format!("% ISTL_STRUCT blocked {shape}\n6 6 0\n");
        matrix(market("coordinate real general", &body)).unwrap().block_size
    };
    assert_eq!([block_size("3 3"), block_size("2 2"), block_size("3 1")], [3, 2, 1]);
}

#[test]
fn files_as_people_save_them_give_the_clean_result() {
    let clean = market("coordinate real general", "% ISTL_STRUCT blocked 2 2\n2 2 2\n1 1 1.5e2\n2 1 -3\n");
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut variants: Vec<Vec<u8>> = vec![utf16, [clean.as_bytes(), b"% caf\xe9 \xff\n"].concat()];
    variants.extend(
        [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "\r"),
            clean.replace('\n', " \t\n\n  "),
            clean.replace('\n', "\n% a remark\n"),
            clean.replace('\n', " % a remark\n"),
            clean.replace(' ', "\t"),
            clean.replace("1 1 1.5e2", "+1 01 +1.5D+02"),
            clean.replace("1.5e2", "0.15+003"),
            clean.replace("%%", "%"),
            clean.to_uppercase(),
            clean.to_lowercase(),
            clean.trim_end().to_owned(),
            format!("\u{feff}{clean}"),
            format!("\n% a licence\n{clean}"),
            format!("{clean}%{}\n", "long ".repeat(100_000)),
        ]
        .map(String::into_bytes),
    );
    let expected = matrix(&clean).unwrap();
    assert_eq!(triplets(&expected), [(0, 0, 150.0), (1, 0, -3.0)]);
    for (k, variant) in variants.iter().enumerate() {
        assert_eq!(matrix(variant).unwrap(), expected, "variant {k}");
        assert_eq!(matrix(gzip(variant)).unwrap(), expected, "gzipped variant {k}");
    }
}

#[test]
fn gzip_members_join_at_any_byte() {
    let text = market("coordinate real general", "2 2 1\r\n2 1 0.25\r\n");
    for cut in 0..text.len() {
        let members = [gzip(&text[..cut]), gzip(&text[cut..])].concat();
        assert_eq!(triplets(&matrix(members).unwrap()), [(1, 0, 0.25)]);
        let longer = [gzip(&text[..cut]), gzip(&text[cut..]), gzip("1 1 1")].concat();
        assert_refused(matrix(longer), "line 4: more entries");
    }
}

#[test]
fn vectors_read_in_every_form() {
    for text in [
        market("array real general", "3 1\n1\n0\n3\n"),
        market("array integer general", "1 3\n1\n0\n3\n"),
        market("coordinate real general", "3 1 3\n3 1 1\n1 1 1\n3 1 2\n"),
        market("coordinate real general", "1 3 2\n1 3 3\n1 1 1\n"),
        "%%MatrixMarket vector array real general\n3\n1\n0\n3\n".into(),
        "%%MatrixMarket vector array real\n3 1\n1\n0\n3\n".into(),
        "%%MatrixMarket vector coordinate real general\n3 2\n3 3\n1 1\n".into(),
    ] {
        assert_eq!(vector(&text).unwrap(), [1.0, 0.0, 3.0], "{text}");
    }
    assert_eq!(vector(market("array real symmetric", "1 1\n4\n")).unwrap(), [4.0]);
    assert_eq!(bits(&vector(market("coordinate real general", "1 1 1\n1 1 -0\n")).unwrap()), [1 << 63]);
}

#[test]
fn random_matrices_in_random_layouts_read_back() {
    let mut random = Random(1);
    // The last is several buffers long.
    for count in [1, 2, 30, 1025, 20_000] {
        let mut text = market("coordinate real general", &format!("99999 70 {count}\n"));
        let mut expected = Vec::new();
        for _ in 0..count {
            let (row, column) = (random.below(99_999) as u32, random.below(70) as u32);
            let value = f64::from_bits(random.bits() & !(1 << 52));
            let gap = random.pick(&[" ", "\t", "   ", " +"]);
            let letter = random.pick(&["e", "E", "D"]);
            let ending = random.pick(&["\n", "\r\n", "\r", " \n", "\n\n", "\n%\n"]);
            text += &format!("{}{gap}{} {value:e}{ending}", row + 1, column + 1).replace('e', letter);
            expected.push((row, column, value));
        }
        assert_eq!(triplets(&matrix(&text).unwrap()), expected);
        let lines = text.replace("\r\n", "\n").matches(['\r', '\n']).count();
        assert_refused(matrix(text + "1 1 1.0000000000\n"), &format!("line {}: more", lines + 1));
    }
}

#[test]
fn every_value_is_rounded_as_the_standard_library_rounds_it() {
    let (mut random, mut words) = (Random(4), Vec::new());
    words.extend(["0", "-0", "-0.0e-5", "0e400", "1.", ".5", "1e-400", "1e23", "5e-324"].map(String::from));
    for power in -330..=288 {
        words.extend(["1", "9.999999999999999999", "18446744073709551616.0"].map(|x| format!("{x}e{power}")));
    }
    for _ in 0..20_000 {
        let (value, digits) = (f64::from_bits(random.bits() & !(1 << 52)), random.below(22));
        words.extend([format!("{value:.digits$e}"), format!("{:.digits$}", value.sin() * 1e3)]);
        // The middle between two doubles, and its neighbours.
        let middle = (random.bits() >> 10 | 1 << 53 | 1) << random.below(10);
        for digits in [middle - 1, middle, middle + 1].map(|number| number.to_string()) {
            words.push(format!("{}.{}E+{}", &digits[..1], &digits[1..], digits.len() - 1));
        }
    }
    words.retain(|word| word.parse::<f64>().unwrap().is_finite());
    let lines: String = words.iter().map(|word| format!("1 1 {word}\n")).collect();
    let read = matrix(market("coordinate real general", &format!("1 1 {}\n{lines}", words.len()))).unwrap();
    for (word, value) in words.iter().zip(read.values) {
        assert_eq!(value.to_bits(), word.parse::<f64>().unwrap().to_bits(), "{word}");
    }
}

#[test]
fn long_pattern_and_integer_files_read() {
    let expected = |value: fn(u32) -> f64| Vec::from_iter((1..=500).map(|k| (k - 1, 500 - k, value(k))));
    let body = |value: fn(u32) -> String| {
        (1..=500)
            .fold("500 500 500\n".into(), |text: String, k| text + &format!("{k} {}{}\n", 501 - k, value(k)))
    };
    assert_eq!(entries("coordinate pattern general", &body(|_| String::new())), expected(|_| 1.0));
    assert_eq!(
        entries("coordinate integer general", &body(|k| format!(" -{k}"))),
        expected(|k| -f64::from(k))
    );
}
