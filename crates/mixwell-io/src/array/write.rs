//! Writing arrays of `f64`.

use std::io::{self, Cursor};
use std::path::Path;

use safetensors::{Dtype, tensor::TensorView};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::npy;
use crate::{Result, write_atomically};

/// A name, a shape, and the values in row-major order.
pub type NamedArray<'a> = (&'a str, &'a [usize], &'a [f64]);

/// Writes row-major `values` as a `.npy` file.
pub fn write_npy(path: impl AsRef<Path>, shape: &[usize], values: &[f64]) -> Result<()> {
    write_atomically(path, |sink| {
        check_shape(shape, values)?;
        npy::write(sink, shape, values)
    })
}

/// Writes arrays as an uncompressed `.npz` file. The same arrays give the same bytes.
pub fn write_npz(path: impl AsRef<Path>, arrays: &[NamedArray<'_>]) -> Result<()> {
    write_atomically(path, |sink| {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for &(name, shape, values) in arrays {
            check_shape(shape, values)?;
            let options = SimpleFileOptions::DEFAULT
                .compression_method(CompressionMethod::Stored)
                .large_file(size_of_val(values) >= 1 << 31);
            zip.start_file(format!("{name}.npy"), options)?;
            npy::write(&mut zip, shape, values)?;
        }
        sink.write_all(zip.finish()?.get_ref())
    })
}

/// Writes arrays as a `.safetensors` file.
pub fn write_safetensors(path: impl AsRef<Path>, arrays: &[NamedArray<'_>]) -> Result<()> {
    write_atomically(path, |sink| {
        let bytes: Vec<_> = arrays
            .iter()
            .map(|array| npy::little_endian(array.2))
            .collect();
        let views = arrays.iter().zip(&bytes).map(|(&(name, shape, _), bytes)| {
            TensorView::new(Dtype::F64, shape.to_vec(), bytes).map(|view| (name, view))
        });
        let file = views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, None));
        sink.write_all(&file.map_err(io::Error::other)?)
    })
}

fn check_shape(shape: &[usize], values: &[f64]) -> io::Result<()> {
    match shape
        .iter()
        .try_fold(1usize, |count, &length| count.checked_mul(length))
    {
        Some(count) if count == values.len() => Ok(()),
        _ => Err(io::Error::other(format!(
            "{} values do not fill a shape of {shape:?}",
            values.len()
        ))),
    }
}
