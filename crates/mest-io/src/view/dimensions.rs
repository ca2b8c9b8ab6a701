//! Which axes are an image's, and which holds its bands, by the names that netCDF and xarray give them.

const DOWN: &str = "y yc ny nj lat latitude rlat nlat south_north ycoordinates row rows line lines azimuth northing downtrack";
const ACROSS: &str = "x xc nx ni lon longitude rlon nlon west_east xcoordinates col cols column columns sample samples \
    range easting crosstrack";
const BANDS: &str = "band bands channel channels wavelength wavelengths variable feature pol polarization polarisation";

/// The parts that named axes play.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimensions {
    /// The axes that run down and across an image.
    pub grid: Option<[usize; 2]>,
    /// The axis of the variables: one that is named so, or an image's only other one that is longer than 1.
    pub bands: Option<usize>,
}

impl Dimensions {
    /// Of axes with these `names` and this `shape`.
    ///
    /// # Errors
    /// In words, if an image has several other axes and none is named as bands are.
    pub fn of(names: &[&str], shape: &[usize]) -> Result<Self, String> {
        let find = |known: &str| {
            names.iter().position(|name| known.split(' ').any(|own| own.eq_ignore_ascii_case(name)))
        };
        let (grid, named) = (find(DOWN).zip(find(ACROSS)).map(<[usize; 2]>::from), find(BANDS));
        let Some(axes) = grid else { return Ok(Self { grid, bands: named }) };
        let others = Vec::from_iter(
            (0..names.len()).filter(|axis| !axes.contains(axis) && shape[*axis] > 1),
        );
        match others[..] {
            [] | [_] => Ok(Self { grid, bands: others.first().copied() }),
            _ if named.is_some() => Ok(Self { grid, bands: named }),
            _ => Err(format!(
                "any of the dimensions {names:?} could hold the variables: choose its axis"
            )),
        }
    }
}
