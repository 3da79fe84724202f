//! Any file of arrays as a list of named entries, which are read on demand.

use std::io::Read;
use std::path::{Path, PathBuf};

use safetensors::{Dtype, SafeTensorError, SafeTensors};
use zip::{ZipArchive, result::ZipError};

use super::{Array, element::Element, idx, matlab::MatFile, npy, stored::Stored};
use crate::input::{PICKLE, Seekable};
use crate::{Cause, Error, Format, Input, Place, Result};

/// A numeric array in an [`Archive`].
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its name, which is empty in a format that holds one array.
    pub name: String,
    pub(crate) stored: Stored,
    /// Its index in the container, or for safetensors the offset of its bytes.
    location: usize,
}

impl Entry {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.stored.shape
    }
}

enum Container {
    Single(Input),
    Npz(ZipArchive<Box<dyn Seekable>>),
    Safetensors(Vec<u8>),
    Matlab(MatFile),
}

/// A `.npy`, `.npz`, `.safetensors`, MATLAB or IDX file.
pub struct Archive {
    path: PathBuf,
    container: Container,
    listing: Listing,
}

#[derive(Default)]
struct Listing {
    entries: Vec<Entry>,
    /// What is not a numeric array, and why. It is a fault only if it is asked for.
    others: Vec<(String, String)>,
}

impl Archive {
    /// Opens a file and lists its arrays.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open(path)?)
    }

    /// Lists the arrays of an open file.
    pub fn from_input(mut input: Input) -> Result<Self> {
        let (path, size) = (input.path().to_owned(), input.size());
        let mut listing = Listing::default();
        let container = match input.format() {
            format @ (Format::Npy | Format::Idx) => {
                let read_header = if format == Format::Npy {
                    npy::read_header
                } else {
                    idx::read_header
                };
                read_header(&mut input, size).map(|stored| {
                    listing.entries.push(Entry {
                        name: String::new(),
                        stored,
                        location: 0,
                    });
                    Container::Single(input)
                })
            }
            Format::Npz => listing.of_npz(input.into_seekable()?),
            Format::Safetensors => listing.of_safetensors(input.into_bytes()?),
            Format::Matlab => listing.of_matlab(input.into_bytes()?),
            Format::Text => Err(Cause::Unsupported(
                "this is not a .npy, .npz, .safetensors, MATLAB v5 or IDX file".into(),
            )),
        };
        let container = container.map_err(|cause| cause.in_file(&path))?;
        Ok(Self {
            path,
            container,
            listing,
        })
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The numeric arrays, in the file's order.
    pub fn entries(&self) -> &[Entry] {
        &self.listing.entries
    }

    /// The array called `name`.
    pub fn entry(&self, name: &str) -> Result<&Entry> {
        self.entries()
            .iter()
            .find(|entry| entry.name == name)
            .ok_or_else(|| {
                let problem = format!(
                    "there is no numeric array {name:?}; the file holds {}",
                    self.contents()
                );
                Cause::invalid(problem).in_file(&self.path)
            })
    }

    /// The file's one array.
    pub fn only(&self) -> Result<&Entry> {
        match self.entries() {
            [only] => Ok(only),
            _ => Err(Cause::invalid(format!(
                "one array is expected, but the file holds {}",
                self.contents()
            ))
            .in_file(&self.path)),
        }
    }

    /// The names and shapes of what the file holds, for a message.
    pub fn contents(&self) -> String {
        const MOST: usize = 20;
        let arrays = self.entries().iter().map(|entry| match &*entry.name {
            "" => format!("an array of shape {:?}", entry.shape()),
            name => format!("{name:?} {:?}", entry.shape()),
        });
        let others = self
            .listing
            .others
            .iter()
            .map(|(name, why)| format!("{name:?} ({why})"));
        let mut items: Vec<_> = arrays.chain(others).collect();
        if items.len() > MOST {
            items[MOST] = format!("and {} more", items.len() - MOST);
            items.truncate(MOST + 1);
        }
        if items.is_empty() {
            "nothing".into()
        } else {
            items.join(", ")
        }
    }

    /// Reads the array called `name`. That of a `.npy` or IDX file can be read once.
    pub fn read(&mut self, name: &str) -> Result<Array> {
        let entry = self.entry(name)?.clone();
        let array = self
            .reader(&entry)
            .and_then(|mut reader| entry.stored.read(&mut reader));
        array.map_err(|cause| self.error_at(name, Vec::new(), cause))
    }

    /// An error in the array called `name`, at an element if `index` is not empty.
    pub(crate) fn error_at(&self, name: &str, index: Vec<usize>, cause: Cause) -> Error {
        cause.at(
            &self.path,
            Place::Array {
                name: name.into(),
                index,
            },
        )
    }

    /// A reader of exactly the bytes of an entry's values.
    pub(crate) fn reader(&mut self, entry: &Entry) -> Result<Box<dyn Read + '_>, Cause> {
        Ok(match &mut self.container {
            Container::Single(input) => Box::new(input),
            Container::Npz(zip) => {
                let mut member = zip.by_index(entry.location).map_err(zip_cause)?;
                npy::read_header(&mut member, None)?;
                Box::new(member)
            }
            Container::Safetensors(bytes) => {
                Box::new(&bytes[entry.location..][..entry.stored.bytes()])
            }
            Container::Matlab(file) => file.open(entry.location)?.2,
        })
    }
}

impl Listing {
    fn add(
        &mut self,
        name: String,
        location: usize,
        stored: Result<Stored, Cause>,
    ) -> Result<(), Cause> {
        match stored {
            Ok(stored) => self.entries.push(Entry {
                name,
                stored,
                location,
            }),
            Err(Cause::Unsupported(why)) => self.others.push((name, why)),
            Err(cause) => return Err(cause),
        }
        Ok(())
    }

    fn of_npz(&mut self, file: Box<dyn Seekable>) -> Result<Container, Cause> {
        let mut zip = ZipArchive::new(file).map_err(zip_cause)?;
        for index in 0..zip.len() {
            let mut member = zip.by_index(index).map_err(zip_cause)?;
            let (name, size) = (
                member.name().map_err(zip_cause)?.into_owned(),
                member.size(),
            );
            if name.ends_with("data.pkl") {
                return Err(Cause::Unsupported(PICKLE.into()));
            } else if name.starts_with("xl/") {
                return Err(Cause::Unsupported(
                    "this is an Excel workbook; save the sheet as CSV".into(),
                ));
            } else if let Some(name) = name.strip_suffix(".npy") {
                // Deflate expands at most 1,032 times, whatever size the directory claims.
                let size = size.min(member.compressed_size().saturating_mul(1032));
                self.add(
                    name.into(),
                    index,
                    npy::read_header(&mut member, Some(size)),
                )?;
            } else {
                self.others.push((name, "it is not a NumPy array".into()));
            }
        }
        Ok(Container::Npz(zip))
    }

    fn of_safetensors(&mut self, bytes: Vec<u8>) -> Result<Container, Cause> {
        let (header, metadata) =
            SafeTensors::read_metadata(&bytes).map_err(|error| match error {
                SafeTensorError::InvalidHeaderLength
                | SafeTensorError::MetadataIncompleteBuffer => Cause::CutOff,
                _ => Cause::invalid(format!("the safetensors header is damaged: {error}")),
            })?;
        let mut tensors: Vec<_> = metadata.tensors().into_iter().collect();
        tensors.sort_by(|a, b| (a.1.data_offsets, &a.0).cmp(&(b.1.data_offsets, &b.0)));
        for (name, tensor) in tensors {
            let shape: Vec<_> = tensor.shape.iter().map(|&length| length as u64).collect();
            let stored =
                tensor_element(tensor.dtype).and_then(|element| Stored::new(&shape, element));
            self.add(name, 8 + header + tensor.data_offsets.0, stored)?;
        }
        Ok(Container::Safetensors(bytes))
    }

    fn of_matlab(&mut self, bytes: Vec<u8>) -> Result<Container, Cause> {
        let file = MatFile::new(bytes)?;
        for index in 0..file.count() {
            let (name, stored, _) = file.open(index)?;
            // The nameless variable is MATLAB's own record of the objects in the file.
            if !name.is_empty() {
                self.add(name, index, stored)?;
            }
        }
        Ok(Container::Matlab(file))
    }
}

fn tensor_element(dtype: Dtype) -> Result<Element, Cause> {
    Ok(match dtype {
        Dtype::BOOL | Dtype::U8 => Element::U8,
        Dtype::U16 => Element::U16,
        Dtype::U32 => Element::U32,
        Dtype::U64 => Element::U64,
        Dtype::I8 => Element::I8,
        Dtype::I16 => Element::I16,
        Dtype::I32 => Element::I32,
        Dtype::I64 => Element::I64,
        Dtype::F16 => Element::F16,
        Dtype::BF16 => Element::Bf16,
        Dtype::F32 => Element::F32,
        Dtype::F64 => Element::F64,
        _ => {
            return Err(Cause::Unsupported(format!(
                "it holds {dtype:?}; save it as F32"
            )));
        }
    })
}

fn zip_cause(error: ZipError) -> Cause {
    match error {
        ZipError::Io(error) => error.into(),
        ZipError::InvalidArchive(_) => {
            Cause::invalid(format!("the file is cut off or damaged ({error})"))
        }
        _ => Cause::Unsupported(error.to_string()),
    }
}
