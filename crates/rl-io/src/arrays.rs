//! NumPy's `.npy` and `.npz` files, as arrays of `f64`.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ndarray::{Array2, ArrayD, ArrayViewD};
use ndarray_npy::npy::header::Header;
use ndarray_npy::{NpzWriter, ReadNpyError, ReadNpyExt};
use zip::ZipArchive;

use crate::table::simplified;
use crate::{Error, Result, require_memory};

/// The most numbers in an array: 32 GiB of them.
const MOST_NUMBERS: f64 = (1_u64 << 32) as f64;

/// Reads an array of any type of number. `$open` gives its bytes from the start, and `$size` is how many there are.
macro_rules! read_numbers {
    ($open:expr, $size:expr) => {
        read_numbers!($open, $size, f32, i64, i32, i16, i8, u64, u32, u16, u8)
    };
    ($open:expr, $size:expr, $($type:ty),*) => {{
        let size = $size;
        check_size(size, &mut $open)?;
        let mut array = ArrayD::<f64>::read_npy($open);
        $(if let Err(ReadNpyError::WrongDescriptor(_)) = array {
            array = ArrayD::<$type>::read_npy($open).map(|array| array.mapv(|number| number as f64));
        })*
        if let Err(ReadNpyError::WrongDescriptor(_)) = array {
            array = ArrayD::<bool>::read_npy($open).map(|array| array.mapv(f64::from));
        }
        array.map_err(io::Error::other)
    }};
}

/// Refuses an array by its header, before any memory is set aside for it.
fn check_size(bytes: u64, array: &mut impl Read) -> io::Result<()> {
    let shape = Header::from_reader(array).map_err(io::Error::other)?.shape;
    match shape.iter().map(|&length| length.max(1) as f64).product::<f64>() {
        numbers if numbers > bytes as f64 && !shape.contains(&0) => {
            Err(io::Error::other(format!("it is cut short, for the shape {shape:?}")))
        }
        numbers if numbers > MOST_NUMBERS => Err(io::Error::other(format!(
            "the shape {shape:?} has more than {MOST_NUMBERS} numbers, which is the most"
        ))),
        numbers => {
            require_memory(8.0 * numbers, format_args!("the shape {shape:?}")).map_err(io::Error::other)
        }
    }
}

/// The array of an `.npy` file.
pub(crate) fn read_npy(path: &Path) -> Result<ArrayD<f64>> {
    let size = path.metadata().map_err(Error::reading(path))?.len();
    let read = || read_numbers!(BufReader::new(File::open(path)?), size);
    read()
        .map_err(|error| Error::in_file(path, format_args!("cannot read it as an array of numbers: {error}")))
}

pub(crate) struct Archive {
    pub names: Vec<String>,
    /// Reads the array at a place in `names`.
    read: Box<dyn FnMut(usize) -> io::Result<ArrayD<f64>>>,
    /// The file, to read whole numbers from exactly.
    path: Option<PathBuf>,
    /// The places of the arrays that have been taken, in order.
    pub taken: Vec<usize>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::in_file(path, format_args!("it is not an .npz archive ({error})"));
        let file = BufReader::new(File::open(path).map_err(Error::reading(path))?);
        let mut reader = ZipArchive::new(file).map_err(unreadable)?;
        let names =
            reader.file_names().flatten().map(|name| name.strip_suffix(".npy").unwrap_or(&name).into());
        let names = names.collect();
        let read = move |place| read_numbers!(reader.by_index(place)?, reader.by_index(place)?.size());
        Ok(Self { names, read: Box::new(read), path: Some(path.into()), taken: Vec::new() })
    }

    pub fn in_memory(arrays: Arc<[(String, ArrayD<f64>)]>) -> Self {
        let names = arrays.iter().map(|(name, _)| name.clone()).collect();
        // Unlike a clone, the copy of a view holds nothing that was sliced away.
        Self {
            names,
            read: Box::new(move |place| Ok(arrays[place].1.view().to_owned())),
            path: None,
            taken: Vec::new(),
        }
    }

    /// The array that was last taken, if it is of 64-bit integers, which floats do not all tell apart.
    pub fn last_as_integers(&self) -> Option<Vec<i128>> {
        let mut reader = ZipArchive::new(BufReader::new(File::open(self.path.as_ref()?).ok()?)).ok()?;
        let place = *self.taken.last()?;
        let signed = ArrayD::<i64>::read_npy(reader.by_index(place).ok()?)
            .map(|array| array.iter().map(|&number| number.into()).collect());
        signed.ok().or_else(|| {
            Some(
                ArrayD::<u64>::read_npy(reader.by_index(place).ok()?)
                    .ok()?
                    .iter()
                    .map(|&number| number.into())
                    .collect(),
            )
        })
    }

    /// The array with the given name, or else the one with a usual name, if there is one.
    pub fn take(
        &mut self,
        given: &Option<String>,
        usual: &[impl AsRef<str>],
        option: &str,
    ) -> Result<Option<ArrayD<f64>>, String> {
        let is_meant = |name: &&String| {
            let is_usual = usual
                .iter()
                .any(|usual| simplified(usual.as_ref().as_bytes()) == simplified(name.as_bytes()));
            given.as_ref().map_or(is_usual, |given| given == *name)
        };
        let name = match (&self.names.iter().filter(is_meant).collect::<Vec<_>>()[..], given) {
            ([name], _) => (*name).clone(),
            ([], None) => return Ok(None),
            ([], Some(given)) => {
                return Err(format!("it has no array {given}; it holds {}", self.names.join(", ")));
            }
            ([first, second, ..], _) => {
                return Err(format!("both {first} and {second} could be meant; choose with --{option}"));
            }
        };
        let place = self.names.iter().position(|other| *other == name).unwrap_or_default();
        self.taken.push(place);
        (self.read)(place)
            .map(Some)
            .map_err(|error| format!("cannot read the array {name} as numbers: {error}"))
    }
}

/// One row for each entry of the first axis.
pub(crate) fn as_rows(array: ArrayD<f64>) -> Array2<f64> {
    let rows = array.shape().first().copied().unwrap_or(1);
    let shape = (rows, array.shape().iter().skip(1).product::<usize>());
    let array = if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() };
    array.into_shape_with_order(shape).expect("the shape has as many entries, in the same order")
}

/// Writes named arrays as an `.npz` archive.
pub fn write_npz(out: &mut dyn Write, arrays: &[(&str, ArrayViewD<f64>)]) -> std::io::Result<()> {
    let mut archive = NpzWriter::new(Cursor::new(Vec::new()));
    arrays
        .iter()
        .try_for_each(|(name, array)| archive.add_array(*name, array))
        .map_err(std::io::Error::other)?;
    out.write_all(archive.finish().map_err(std::io::Error::other)?.get_ref())
}
