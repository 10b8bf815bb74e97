//! Data files, as people and programs save them.

use gaia_driver::rows::{self, Columns, Field, Reader, Rows, Spool};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

fn read_as(bytes: impl AsRef<[u8]>, columns: &Columns) -> Result<Rows, String> {
    Reader::new("f", bytes.as_ref(), columns).and_then(Iterator::collect).map_err(|error| error.message())
}

fn read(bytes: impl AsRef<[u8]>, width: usize) -> Result<Rows, String> {
    read_as(bytes, &Columns::any(width))
}

fn inputs(fields: &[(&str, &[usize])]) -> Columns {
    Columns::of_fields(fields.iter().map(|(name, shape)| Field::new(name, shape, "float32")).collect())
}

#[track_caller]
fn refuses_as(bytes: impl AsRef<[u8]>, columns: &Columns, reason: &str) {
    let outcome = read_as(bytes, columns);
    assert!(outcome.as_ref().is_err_and(|message| message.contains(reason)), "{outcome:?}, not {reason}");
}

#[track_caller]
fn refuses(bytes: impl AsRef<[u8]>, width: usize, reason: &str) {
    refuses_as(bytes, &Columns::any(width), reason);
}

#[test]
fn labels_and_headings_are_skipped() {
    for text in [
        ",0,1,2\n0,1.5,-2.0,0.25\n1,3.0,0.001,-1.0\n",
        "0,1,2\n1.5,-2.0,0.25\n3.0,0.001,-1.0\n",
        ",0,1,2\n0,1.5,-2.0,0.25\n,0,1,2\n0,3.0,0.001,-1.0\n",
        "Jets,,\n,,\n1.5,-2,0.25\n3,0.001,-1\n,,\n,,\n",
        "a,b,c\n-,-,-\n1.5,-2,0.25\n3,0.001,-1\n",
        "Jets,,\n,,\na,b,c\n1.5,-2,0.25\n\t\n3,0.001,-1\n",
        "Unnamed: 0,a,b,c\n17,1.5,-2,0.25\n4,3,0.001,-1\n",
        "event,a,b,c\n17,1.5,-2,0.25\n18,3,0.001,-1\n",
        "time,a,b,c\n2024-05-01 10:00:00.5,1.5,-2,0.25\n2024-05-01 10:00:01,3,0.001,-1\n",
        "\"a\" \"b\" \"c\"\n\"1\" 1.5 -2 0.25\n\"2\" 3 0.001 -1\n",
        ",,,\n,a,b,c\n,1.5,-2,0.25\n,3,0.001,-1\n",
        ",1.5,-2,0.25\n,3,0.001,-1\n",
        "Run,42,\nDate: 2024-05-01\nx1,x2,e3\n,GeV,-\n1.5,-2,0.25\n3,0.001,-1\n",
        "a,b,c\n1.5,-2,0.25 # first, and best\na,b,c\n3,0.001,-1\n",
        "### Run 7 ###\n\"1,5\",\"-2\",\"0,25\"\n3,\"0,001\",-1\n",
        "a,b,c,remark\n1.5,-2,0.25,\n3,0.001,-1,\"fine, so far\"\n",
        ",a,kind,b,c\n0,1.5,top,-2,0.25\n1,3,gluon,0.001,-1\n",
        "1,5 -2 0,25\n3 0,001 -1\n",
        "1.5,\t-2,\t0.25\n3,\t0.001,\t-1\n",
    ] {
        assert_eq!(read(text, 3), Ok(vec![vec![1.5, -2.0, 0.25], vec![3.0, 0.001, -1.0]]), "{text}");
    }
}

#[test]
fn what_could_be_misread_is_refused() {
    refuses(",a,b\n0,1.5,2\n1,3,4\n", 3, "line 2, column 4: found 2 values after the row label");
    refuses("5,1,2,3\n9,4,5,6\n", 3, "line 1, column 4: found 4 values");
    refuses(",a,b,kind\n0,1.5,2,top\n1,3,4,top\n", 3, "line 2, column 4");
    refuses("a,b,c\n1,N/A,2\n3,N/A,4\n", 2, "line 2, column 2");
    refuses("N/A,N/A\n1,2\n", 2, "line 1, column 1");
    refuses("(1.5)\n2\n", 1, "line 1, column 1");
    refuses("0,5\n1,25\n", 1, "found 2 values");
    refuses("1;2;3\n4,5,6\n", 3, "line 1, column 1");
    refuses("1,2,1.#INF\n", 3, "line 1, column 3");
    refuses("1,234;2\n", 2, "could be a decimal mark, or group thousands");
    refuses(
        "1,5;2\n".repeat(2000) + "1.234;2\n",
        2,
        "line 2001, column 1: \"1.234\" is not a number: other cells have",
    );
    refuses(b"PK\x03\x04 and so on", 2, "zip archive");
}

#[test]
fn an_event_of_missing_values_is_never_skipped() {
    for (text, line) in [("1,2\n,\n3,4\n", 2), (",\n3,4\n", 1), ("a;b\n;\n3;4\n", 2), ("1\t2\n\t\n3\t4\n", 2)] {
        refuses(text, 2, &format!("line {line}: every cell is empty"));
    }
    refuses("a\n\"\"\n3\n", 1, "line 2: every cell is empty");
    refuses(",a,b\ntop,,\ngluon,1,2\n", 2, "line 2, column 2");
    refuses(",a,b\ntop,-,-\ngluon,1,2\n", 2, "line 2, column 2");
    refuses("a,b\n#DIV/0!,#VALUE!\n1,2\n", 2, "line 2, column 1");
}

#[test]
fn a_column_that_counts_needs_a_heading_that_makes_it_a_label() {
    for text in ["layer,a,b,truth\n1,.1,.2,0\n2,.3,.4,1\n", "0,.1,.2,0\n1,.3,.4,1\n", "N/A,.1,.2,0\nN/A,.3,.4,1\n"] {
        assert!(read(text, 3).is_err(), "{text}");
    }
}

#[test]
fn a_line_that_may_number_the_columns_is_named() {
    for (text, width) in [("0,1\n5,7\n", 2), ("0,1\n5.5,7.5\n", 2), ("0,1,2\n5,7,9.5\n", 3), ("0\n0.5\n", 1)] {
        refuses(text, width, "line 1: this line could be an event, or a header");
        assert_eq!(read_as(text, &Columns::any(width).counted()).unwrap().len(), 2);
        assert_eq!(read(text.replacen('0', "0.0", 1), width).unwrap().len(), 2);
    }
    assert_eq!(read("a,b\n0,1\n5,7\n", 2).unwrap().len(), 2);
    assert_eq!(read("0\n2\n", 1).unwrap().len(), 2);
}

#[test]
fn headings_that_name_the_inputs_agree_with_the_order() {
    let jet = inputs(&[("pt", &[1, 1]), ("eta", &[1, 1])]);
    for text in
        ["eta,pt\n1,50", "ETA,Pt\n1,50", "pt [GeV],eta\n50,1", "jet_pt,jet_eta\n50,1", "# pt eta\n50,1", "a,b\n50,1"]
    {
        assert_eq!(read_as(text, &jet), Ok(vec![vec![50.0, 1.0]]), "{text}");
    }
    for header in ["eta,pt [GeV]", "eta,momentum", "angle,p_T (GeV)", "jetEta,jetPt", "# eta,pt", "# eta pt [GeV]"] {
        refuses_as(format!("{header}\n1,50"), &jet, "line 1: the heading");
    }
    refuses_as(",eta,pt/GeV\n0,1,50", &jet, "\"eta\" seems to name \"eta\", but its column is that of \"pt\"");
    let chosen = Columns::any(2).named(&["pt".into(), "eta".into()]).unwrap().or_by_position();
    assert_eq!(read_as("a,b\n50,1", &chosen), Ok(vec![vec![50.0, 1.0]]));
    refuses_as("eta,pt [GeV]\n1,50", &chosen, "seems to name");
    refuses_as("pt [GeV] eta\n50 1", &jet, "line 2, column 3");
    refuses_as("b0,b1,a0,a1\n1,2,3,4", &inputs(&[("a", &[2]), ("b", &[2])]), "seems to name \"b\"");
    refuses_as("pt ratio,pt [GeV]\n1,2", &inputs(&[("pt", &[1]), ("pt_ratio", &[1])]), "seems to name");
    refuses_as(
        "e,charge\n1,2",
        &inputs(&[("E", &[1]), ("e", &[1])]).named(&["E".into(), "e".into()]).unwrap(),
        "no column",
    );
}

#[test]
fn utf16_needs_its_byte_order_mark() {
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes = |text: &str| text.encode_utf16().flat_map(encode).collect_vec();
        assert_eq!(read(bytes("\u{feff}1,2\n"), 2), Ok(vec![vec![1.0, 2.0]]));
        refuses(bytes("1,2\n"), 2, "UTF-16 without a byte order mark");
    }
}

#[test]
fn any_mix_of_forms_gives_the_clean_rows() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for seed in 0..2000 {
        let width = random.random_range(2..6);
        let clean = rows::random(random.random_range(2..6), width, seed).unwrap();
        let separator = *[",", ";", "\t", " ", ", ", "   ", "|"].choose(&mut random).unwrap();
        let end = *["\n", "\r\n", "\r"].choose(&mut random).unwrap();
        let [bom, title, header, index, commas, quotes, trailing, gaps] =
            std::array::from_fn(|_| random.random_bool(0.4));
        // Only a header makes a column of numbers a label.
        let index = index && header;
        let mark = if commas && (quotes || !separator.contains(',')) { "," } else { "." };
        let line = |label: String, cells: Vec<String>| {
            let cells = index.then_some(label).into_iter().chain(cells);
            let text = cells
                .map(|cell| if quotes && separator != ", " { format!("\"{cell}\"") } else { cell })
                .join(separator);
            let gap = if gaps { format!("{end}# a remark, 2{end}") } else { String::new() };
            format!("{text}{}{end}{gap}", if trailing { separator } else { "" })
        };
        let mark = if separator == ", " { "." } else { mark };
        let mut text = String::from(if bom { "\u{feff}" } else { "" });
        text += &if title { format!("Jets of run 7, from its second half{end}") } else { String::new() };
        text +=
            &if header { line(String::new(), (0..width).map(|at| format!("x{at}")).collect()) } else { String::new() };
        for (at, row) in clean.iter().enumerate() {
            text += &line(at.to_string(), row.iter().map(|value| value.to_string().replace('.', mark)).collect());
        }
        assert_eq!(read(&text, width), Ok(clean), "{text}");
    }
}

fn npy(descr: &str, fortran: bool, shape: &str, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &Vec::from_iter(data)].concat()
}

#[test]
fn numpy_arrays_are_read_in_any_order_and_type() {
    let expected = Ok(vec![vec![0.0, 1.0, 2.0], vec![3.0, 4.0, 5.0]]);
    let floats = || (0..6u8).map(f32::from).flat_map(f32::to_le_bytes);
    assert_eq!(read(npy("<f4", false, "(2, 3)", floats()), 3), expected);
    assert_eq!(read(npy(">f8", false, "(2, 1, 3)", (0..6).map(f64::from).flat_map(f64::to_be_bytes)), 3), expected);
    assert_eq!(read(npy("|u1", true, "(2, 3)", [0, 3, 1, 4, 2, 5]), 3), expected);
    assert_eq!(read(npy("|i1", true, "(2, 2)", [1, 255, 2, 4]), 4), Ok(vec![vec![1.0, 2.0, -1.0, 4.0]]));

    // Several chunks of events, each of two axes.
    let stored = itertools::iproduct!(0..3, 0..2, 0..30_000)
        .map(|(column, row, event): (i32, i32, i32)| event * 6 + row * 3 + column);
    let long = read(npy("<i4", true, "(30000, 2, 3)", stored.flat_map(i32::to_le_bytes)), 6).unwrap();
    assert!(long.concat().into_iter().eq((0..180_000).map(|value| value as f32)));

    refuses(npy("<f4", false, "(3, 2)", floats()), 3, "has the shape (3, 2), but an event has 3 values");
    refuses(npy("<f4", false, "(0, 3)", []), 3, "holds no events");
    refuses(npy("<c8", false, "(1, 3)", floats()), 3, "not plain real numbers");
    refuses(npy("<f8", false, "(1,)", 1e300f64.to_le_bytes()), 1, "row 1, column 1: 1e300 is too large");
    for fortran in [false, true] {
        refuses(npy("<f4", fortran, "(99999999999, 3)", floats()), 3, "is truncated");
        refuses(npy("<f4", fortran, "(99999999999, 99999999999, 9)", floats()), 3, "damaged .npy header");
    }
}

#[test]
fn an_array_has_the_axes_of_the_model_in_their_order() {
    let array = |shape: &str| npy("|u1", false, shape, 0..48);
    let image = inputs(&[("image", &[1, 3, 2, 4])]);
    for shape in ["(2, 3, 2, 4)", "(2, 1, 3, 2, 4)", "(2, 24)", "(2, 3, 8)"] {
        assert_eq!(read_as(array(shape), &image).unwrap().len(), 2, "{shape}");
    }
    for shape in ["(2, 2, 4, 3)", "(2, 8, 3)", "(2, 3, 4, 2)", "(1, 2, 4, 3)"] {
        refuses_as(array(shape), &image, "but an event has the shape (1, 3, 2, 4)");
    }
    assert_eq!(read_as(array("(3, 2, 4)"), &image).unwrap().len(), 1);
    refuses_as(array("(2, 4, 3)"), &image, "but an event has 24 values");
    refuses_as(array("(2, 2)"), &inputs(&[("x", &[1, 4])]), "but an event has 4 values");
    let pair = inputs(&[("a", &[1, 3]), ("b", &[1, 3])]);
    assert_eq!(read_as(array("(8, 2, 3)"), &pair).unwrap().len(), 8);
    refuses_as(array("(8, 3, 2)"), &pair, "but an event has the shape");
    refuses_as(array("(8, 3, 2)"), &inputs(&[("a", &[2]), ("b", &[4])]), "but an event has the shape (6)");
}

#[test]
fn an_array_of_integers_keeps_its_units() {
    let time = Columns::of_fields(vec![Field::new("time", &[1], "int64")]);
    let array = npy("<i8", false, "(2,)", [5, 1_700_000_025].into_iter().flat_map(i64::to_le_bytes));
    refuses_as(array, &time, "row 2, column 1: 1700000025.0 would become 1700000000.0");
}

#[test]
fn damage_never_panics_or_changes_the_width() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let samples = [npy("<f2", true, "(2, 2)", [0; 8]), b"Title\n,a,b\n0,\"1,5\",2 # c\r\n1,3,4\n".to_vec()];
    for _ in 0..4000 {
        let mut bytes = samples.choose(&mut random).unwrap().clone();
        for _ in 0..3 {
            let at = random.random_range(0..bytes.len());
            bytes[at] = *b"\0\n\r\",;# 09-(\xff\xe2".choose(&mut random).unwrap();
        }
        assert!(read(&bytes, 2).is_err() || read(&bytes, 2).unwrap().iter().all(|row| row.len() == 2));
    }
}

#[test]
fn a_spool_gives_back_its_rows() {
    let rows = rows::random(100_000, 3, 0).unwrap();
    let spool = Spool::collect(rows.iter().cloned().map(Ok)).unwrap();
    assert!(spool.rows().map(Result::unwrap).eq(rows.iter().cloned()));
    assert_eq!(spool.get(99_999, 5).unwrap(), rows[99_999..]);
}
