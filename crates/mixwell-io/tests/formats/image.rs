use std::{fs, io::Cursor};

use mixwell_io::ImageGrid;

use crate::{file, message};

#[test]
fn images_lie_left_to_right_with_their_first_row_on_top() {
    let (_folder, path) = file("");
    let images = [1.0, 0.0, 0.2, 0.4, 9.0, -9.0];
    ImageGrid::new(2, 1).write(&path, &images).unwrap();
    let mut reader = png::Decoder::new(Cursor::new(fs::read(&path).unwrap()))
        .read_info()
        .unwrap();
    let mut pixels = [0; 35];
    assert_eq!(reader.next_frame(&mut pixels).unwrap().width, 5);
    let at = |x: usize, y: usize| pixels[5 * y + x];
    assert_eq!(
        [at(1, 1), at(1, 2), at(3, 1), at(3, 2), at(1, 4), at(1, 5)],
        [255, 0, 51, 102, 255, 0]
    );

    for grid in [
        ImageGrid::new(2, 2),
        ImageGrid::new(0, 1),
        ImageGrid::new(2, 1).zoom(usize::MAX),
    ] {
        assert!(message(grid.write(&path, &images)).contains("do not make a picture"));
    }
}
