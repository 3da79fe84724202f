use std::{fs, io};

use mixwell_io::{Input, check_writable, extension, write_atomically};

use crate::{file, message};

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
