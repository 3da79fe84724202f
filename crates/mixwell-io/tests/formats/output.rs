use std::{fs, io};

use mixwell_io::{Array, Input, Layout, Table, check_writable, extension, write_atomically};

use crate::{file, fixture, message};

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let (folder, path) = file("old");
    let result = write_atomically(&path, |sink| {
        sink.write_all(&[0; 1 << 20])?;
        Err(io::ErrorKind::StorageFull.into())
    });
    assert_eq!(
        message(result),
        "input: cannot be written: no storage space"
    );
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn the_early_check_finds_unwritable_paths_and_changes_nothing() {
    let (folder, path) = file("old");
    check_writable(&path).unwrap();
    check_writable(folder.path().join("new")).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    for bad in [
        folder.path().into(),
        folder.path().join("no/file"),
        folder.path().join("new/"),
        path.join("file"),
    ] {
        assert!(message(check_writable(bad)).contains("cannot be written"));
    }
}

#[test]
fn a_gz_name_is_gzipped_and_hides_no_extension() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Draws.CSV.GZ");
    write_atomically(&path, |sink| sink.write_all(b"1,2")).unwrap();
    assert_eq!(fs::read(&path).unwrap()[..2], [0x1f, 0x8b]);
    assert_eq!(Input::open(&path).unwrap().into_text().unwrap(), "1,2");
    assert_eq!(extension(&path), "csv");
}

#[cfg(unix)]
#[test]
fn a_link_is_written_through() {
    let (folder, path) = file("old");
    let link = folder.path().join("link");
    std::os::unix::fs::symlink(&path, &link).unwrap();
    write_atomically(&link, |sink| sink.write_all(b"new")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read(&path).unwrap(), b"new");
}

#[test]
fn a_table_and_an_array_written_by_the_first_version_are_read() {
    let table = Table::read(fixture("written.csv"), Layout::new()).unwrap();
    assert_eq!(table.values, [0.5, -1.0, 2.0, 0.25, -3.0, 1e-300]);
    assert_eq!(table.column_labels.unwrap(), ["=a", "b, c"]);
    let array = Array::read(fixture("written.npy")).unwrap();
    assert_eq!((array.shape, array.values), (vec![3, 2], table.values));
}
