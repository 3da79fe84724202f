//! Opening a file: gzip, and the format that its first bytes announce.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::{Cause, Result, limits};

/// What a file holds, judged by its first bytes and never by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One NumPy array.
    Npy,
    /// A zip archive of NumPy arrays.
    Npz,
    /// Named tensors.
    Safetensors,
    /// MATLAB's level 5 format, which `save -v6` and `save -v7` write.
    Matlab,
    /// The format of the MNIST images.
    Idx,
    /// Anything else.
    Text,
}

/// The advice for a file that only Python can open.
pub(crate) const PICKLE: &str = "this is a Python pickle, which cannot be read without running it; \
    load it in Python and save its arrays with numpy.savez(FILE, NAME=array, ...)";

impl Format {
    fn of(head: &[u8]) -> Result<Self, Cause> {
        let refuse = |advice: &str| Err(Cause::Unsupported(advice.into()));
        match head {
            [] => Err(Cause::invalid("the file is empty")),
            [0x93, b'N', b'U', b'M', ..] => Ok(Self::Npy),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Ok(Self::Npz),
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Ok(Self::Safetensors),
            [0, 0, 0x08..=0x0e, 1..=64, ..] => Ok(Self::Idx),
            [0x80, 2..=5, ..] => refuse(PICKLE),
            _ if [&b"ccopy_reg\n"[..], b"(dp0\n", b"(lp0\n"]
                .iter()
                .any(|start| head.starts_with(start)) =>
            {
                refuse(PICKLE)
            }
            _ if head.starts_with(b"MATLAB 7.3") => refuse(
                "this is a MATLAB v7.3 file, which is HDF5; load it in MATLAB and export it with \
                 save(FILE, '-v7')",
            ),
            _ if head.starts_with(b"MATLAB 5.0") => Ok(Self::Matlab),
            [0x89, b'H', b'D', b'F', ..] => refuse(
                "this is an HDF5 or netCDF file; export its arrays with numpy.savez(FILE, NAME=array, ...)",
            ),
            _ => Ok(Self::Text),
        }
    }
}

/// An open file, decompressed if it is gzipped. It is read once, so it may be a pipe.
pub struct Input {
    path: PathBuf,
    format: Format,
    reader: Box<dyn Read + Send>,
    /// A second handle, where the file is plain and regular and so has a size and can seek.
    plain: Option<File>,
}

impl Input {
    /// Opens a file and recognises its format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::recognise(path).map_err(|cause| cause.in_file(path))
    }

    fn recognise(path: &Path) -> Result<Self, Cause> {
        let file = File::open(path)?;
        let mut plain = file
            .metadata()?
            .is_file()
            .then(|| file.try_clone())
            .transpose()?;
        let (mut head, mut reader) = peek(file)?;
        if head.starts_with(&[0x1f, 0x8b]) {
            (head, reader) = peek(MultiGzDecoder::new(reader))?;
            plain = None;
        }
        Ok(Self {
            path: path.into(),
            format: Format::of(&head)?,
            reader,
            plain,
        })
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of bytes, where that is known before reading them.
    pub fn size(&self) -> Option<u64> {
        Some(self.plain.as_ref()?.metadata().ok()?.len())
    }

    /// All the bytes, up to [`limits::MAX_BYTES`].
    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let size = self.size().unwrap_or(0);
        let read = || {
            if size <= limits::MAX_BYTES {
                let mut bytes = limits::with_capacity(size as usize)?;
                self.reader
                    .take(limits::MAX_BYTES + 1)
                    .read_to_end(&mut bytes)?;
                if bytes.len() as u64 <= limits::MAX_BYTES {
                    return Ok(bytes);
                }
            }
            Err(Cause::TooLarge(format!(
                "the file is over the limit of {} bytes",
                limits::MAX_BYTES
            )))
        };
        read().map_err(|cause| cause.in_file(&self.path))
    }

    /// The contents as text, with every line ended by `\n` alone.
    #[cfg(feature = "table")]
    pub fn into_text(self) -> Result<String> {
        use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

        if self.format != Format::Text {
            return Err(
                Cause::invalid("this is a file of arrays, where text is expected")
                    .in_file(&self.path),
            );
        }
        let bytes = self.into_bytes()?;
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        // ASCII tells the detector nothing, and it is slow on megabytes of digits.
        for chunk in bytes.chunks(4096).filter(|chunk| !chunk.is_ascii()) {
            detector.feed(chunk, false);
        }
        let (text, ..) = detector.guess(None, Utf8Detection::Allow).decode(&bytes);
        Ok(match memchr::memchr(b'\r', text.as_bytes()).is_some() {
            true => text.replace("\r\n", "\n").replace('\r', "\n"),
            // The decoder borrowed all of a large file's bytes; keep them rather than a copy.
            false if text.as_ptr() == bytes.as_ptr() => {
                String::from_utf8(bytes).unwrap_or_default()
            }
            false => text.into_owned(),
        })
    }

    /// The contents with random access, which costs their size in memory only if they are gzipped
    /// or piped.
    #[cfg(feature = "array")]
    pub(crate) fn into_seekable(self) -> Result<Box<dyn Seekable>> {
        Ok(match self.plain {
            Some(file) => Box::new(io::BufReader::new(file)),
            None => Box::new(Cursor::new(self.into_bytes()?)),
        })
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reader.read(buffer)
    }
}

#[cfg(feature = "array")]
pub(crate) trait Seekable: Read + io::Seek + Send {}

#[cfg(feature = "array")]
impl<T: Read + io::Seek + Send> Seekable for T {}

/// The first bytes of `reader`, and a reader that still yields them.
fn peek(mut reader: impl Read + Send + 'static) -> io::Result<(Vec<u8>, Box<dyn Read + Send>)> {
    let mut head = Vec::new();
    reader.by_ref().take(16).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(reader))))
}
