use mixwell_io::{Layout, Result, Table, write_csv};
use proptest::prelude::*;

use crate::{file, gzip, message, seeded};

fn parse(text: &str, layout: Layout) -> Result<Table> {
    let (_folder, path) = file(text);
    Table::read(path, layout)
}

fn read(bytes: impl AsRef<[u8]>, layout: Layout) -> Table {
    let shown = String::from_utf8_lossy(bytes.as_ref()).into_owned();
    let (_folder, path) = file(bytes);
    Table::read(path, layout).unwrap_or_else(|error| panic!("{shown:?}: {error}"))
}

fn joined(labels: Option<Vec<String>>) -> String {
    labels.unwrap_or_default().join("|")
}

const VALUES: [f64; 4] = [0.25, 0.75, 1.0, 0.0];

#[test]
fn every_dialect_gives_the_clean_numbers() {
    for text in [
        "0.25,0.75\n1,0\n",
        "0.25;0.75\r\n1;0",
        "0.25\t0.75\r1\t0\r",
        "  0.25   0.75\n  1 \t 0\n",
        "0.25, 0.75\n1,\t0\n",
        "0,25;0,75\n1;0\n",
        "0,25\t0,75\n1\t0\n",
        "0,25 0,75\n1 0\n",
        "\"0,25\",\"0,75\"\n1,0\n",
        "\"0.25\",\"0.75\"\n\"1\",\"0\"\n",
        "25%,75 %\n100%,0%\n",
        "25,0%;75,0%\n100,0%;0,0%\n",
        "2.5e-1,+.75\nTRUE,false\n",
        "\u{feff}0.25,0.75\n1,0\n",
        "# made by hand, 5\" wide\n\n0.25,0.75\n \n# more\n1,0\n\n",
        "Weather\n0.25,0.75\n1,0\n",
        "Weather in Oz, by day, in 1990\n\n0.25,0.75\n1,0\n",
        "Weather,,\n,,\n0.25,0.75,\n1,0,\n,,\n",
        "Run 3 of 5\n0.25 0.75\n1 0\n",
        "sep=;\n0,25;0,75\n1;0\n",
    ] {
        for layout in [Layout::new(), Layout::new().square()] {
            let table = read(text, layout);
            assert_eq!(
                (table.columns, &table.values[..]),
                (2, &VALUES[..]),
                "{text:?}"
            );
            assert_eq!(
                (table.row_labels, table.column_labels),
                (None, None),
                "{text:?}"
            );
        }
    }
}

#[test]
fn labels_are_found_as_r_and_pandas_write_them() {
    for (text, rows, columns) in [
        ("a,b\n0.25,0.75\n1,0", "", "a|b"),
        ("a,0.25,0.75\nb,1,0", "a|b", ""),
        (",a,b\na,0.25,0.75\nb,1,0", "a|b", "a|b"),
        ("Title\n\nfrom,a,b\na,0.25,0.75\nb,1,0", "a|b", "a|b"),
        (
            "\"\",\"V1\",\"V2\"\n\"1\",0.25,0.75\n\"2\",1,0",
            "1|2",
            "V1|V2",
        ),
        ("\"V1\" \"V2\"\n\"1\" 0.25 0.75\n\"2\" 1 0", "1|2", "V1|V2"),
        ("V1 V2\n1 0.25 0.75\n2 1 0", "1|2", "V1|V2"),
        (
            "\"a b\" \"c\"\n\"a b\" 0.25 0.75\n\"c\" 1 0",
            "a b|c",
            "a b|c",
        ),
        ("\"\";\"1\";\"2\"\n\"1\";0,25;0,75\n\"2\";1;0", "1|2", "1|2"),
        ("\"10\",\"20\"\n0.25,0.75\n1,0", "", "10|20"),
        (",0,1\n0,0.25,0.75\n1,1.0,0.0", "0|1", "0|1"),
        ("0,1\n0.25,0.75\n1.0,0.0", "", "0|1"),
        (",10,14\n10,0.25,0.75\n14,1,0", "10|14", "10|14"),
        ("state,10,14\n10,0.25,0.75\n14,1,0", "10|14", "10|14"),
        ("10 14\n10 0.25 0.75\n14 1 0", "10|14", "10|14"),
        (
            "\"x[1,2]\", \"two\nlines\"\n0.25,0.75\n1,0",
            "",
            "x[1,2]|two\nlines",
        ),
        (
            "light rain,no rain\n0.25,0.75\n1,0",
            "",
            "light rain|no rain",
        ),
    ] {
        for layout in [Layout::new(), Layout::new().square()] {
            let table = read(text, layout);
            assert_eq!(table.values, VALUES, "{text:?}");
            assert_eq!(joined(table.row_labels), rows, "{text:?}");
            assert_eq!(joined(table.column_labels), columns, "{text:?}");
        }
    }
}

#[test]
fn a_first_row_of_data_is_not_taken_for_labels() {
    let square = Layout::new().square();
    assert_eq!(read("0,1\n0.5,0.5", square).rows, 2);
    assert_eq!(read("0,1,2\n3,4,5\n6,7,8", square).rows, 3);
    assert_eq!(read("0,1\n1,0\n1,1", Layout::new()).rows, 3);
    assert_eq!(read("0.0\n-1.5\n2.5", Layout::new()).rows, 3);
}

#[test]
fn one_column_may_have_decimal_commas() {
    for text in ["w\n-0,25\n1,5", "-0,25\n1,5\n#\n", "0\n-0.25\n1.5"] {
        let table = read(text, Layout::new());
        match table.column_labels {
            Some(_) => assert_eq!(table.values, [-0.25, 1.5], "{text:?}"),
            // Without a header, these are two columns of whole numbers.
            None => assert_eq!(table.columns, 2),
        }
    }
}

#[test]
fn encodings_and_gzip_keep_the_labels() {
    let text = "température,été à Orléans\n0.25,0.75\n1,0\n";
    let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    for bytes in [
        gzip(text.as_bytes()),
        text.chars().map(|latin| latin as u8).collect(),
        units().flat_map(u16::to_le_bytes).collect(),
        units().flat_map(u16::to_be_bytes).collect(),
    ] {
        let table = read(bytes, Layout::new());
        assert_eq!(table.values, VALUES);
        assert_eq!(joined(table.column_labels), "température|été à Orléans");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_with_its_place() {
    for (text, expected) in [
        ("1,0,1\n1,0\n0,0,1", "line 2: this row has a length of 2"),
        ("1,0\n1,0,1\n1,0,1", "line 1: this row has a length of 2"),
        (
            "1,x,1\n1,0,1\n0,0,1",
            "line 1, column 2: \"x\" is not a number",
        ),
        (
            "x,0,1\n1,0,1\n0,0,1",
            "line 1, column 1: \"x\" is not a number",
        ),
        (",0,1\n1,0,1\n1,0,1", "line 1, column 1: the cell is empty"),
        ("1,0,1\n1,0,\n0,0,1", "line 2, column 3: the cell is empty"),
        (
            "1,0\n#DIV/0!,1\n0,1",
            "line 2, column 1: \"#DIV/0!\" is not",
        ),
        (
            "a;b\n0.5;0,5",
            "line 2, column 2: \"0,5\" does not have the decimal mark",
        ),
        (
            "1,234\t5\n6\t7",
            "line 1, column 1: the comma in \"1,234\" may be",
        ),
        (
            "a,b\nkg,m\n1,2",
            "line 2: this row and line 1 both hold text",
        ),
        ("a,b,c,d\n1,2\n3,4", "line 1: this row names 4 columns"),
        ("a,b\n", "no rows of numbers"),
        ("1,\0", "neither text nor"),
    ] {
        let message = message(parse(text, Layout::new()));
        assert!(message.contains(expected), "{text:?}: {message}");
    }
}

#[test]
fn an_endless_line_is_refused() {
    let text = "1,0\n".to_owned() + &"1,".repeat(mixwell_io::limits::MAX_LINE_BYTES / 2 + 1);
    assert!(message(parse(&text, Layout::new())).contains("line 2: the line is over the limit"));
}

#[test]
fn missing_values_are_nan_only_on_request() {
    let table = parse("a,b\nNA,1\n2,\n3,4", Layout::new().missing_as_nan()).unwrap();
    assert_eq!(
        format!("{:?}", table.values),
        "[NaN, 1.0, 2.0, NaN, 3.0, 4.0]"
    );
}

#[test]
fn a_file_of_many_pieces_keeps_its_order_and_line_numbers() {
    let rows = 60_000;
    let plain: String = (0..rows).map(|row| format!("{row}.5,-1e-3\n")).collect();
    let quoted: String = (0..rows)
        .map(|row| format!("\"r\n{row}\",{row}.5,-1e-3\n"))
        .collect();
    let expected: Vec<_> = (0..rows)
        .flat_map(|row| [f64::from(row) + 0.5, -1e-3])
        .collect();
    for (text, next_line) in [(plain, rows + 1), (quoted, 2 * rows + 1)] {
        assert_eq!(parse(&text, Layout::new()).unwrap().values, expected);
        let message = message(parse(&(text + "1,2,3,4"), Layout::new()));
        assert!(message.contains(&format!("line {next_line}:")), "{message}");
    }
}

#[test]
fn a_formula_is_written_as_text() {
    let (_folder, path) = file("");
    write_csv(&path, |csv| {
        csv.label_row(["=1+1", "@a", "-1", "-inf", "a\"b"])
    })
    .unwrap();
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        "\"'=1+1\",\"'@a\",\"-1\",\"'-inf\",\"a\"\"b\"\n"
    );
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn no_text_panics_or_gives_a_ragged_table(text in "([01.,;\t \"#%a\n-]|é|NA){0,40}", square: bool) {
        let layout = if square { Layout::new().square() } else { Layout::new() };
        if let Ok(table) = parse(&text, layout) {
            prop_assert!(table.rows > 0 && table.columns > 0);
            prop_assert_eq!(table.values.len(), table.rows * table.columns);
            prop_assert!(table.row_labels.is_none_or(|labels| labels.len() == table.rows));
            prop_assert!(table.column_labels.is_none_or(|labels| labels.len() == table.columns));
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_is_written_reads_back(
        labels in prop::collection::btree_set("[=+'#a1é][,;\" a1]{0,3}[a1]", 1..5),
        pool in prop::collection::vec(any::<f64>(), 16),
    ) {
        let (labels, (_folder, path)) = (Vec::from_iter(labels), file(""));
        let values = &pool[..labels.len().pow(2)];
        write_csv(&path, |csv| {
            csv.label("")?;
            csv.label_row(&labels)?;
            labels.iter().zip(values.chunks(labels.len())).try_for_each(|(label, row)| {
                csv.label(label)?;
                csv.number_row(row.iter().copied())
            })
        })?;
        let table = Table::read(&path, Layout::new().square())?;
        prop_assert_eq!(table.values, values);
        prop_assert_eq!(table.row_labels.as_ref(), Some(&labels));
        prop_assert_eq!(table.column_labels, Some(labels));
    }
}
