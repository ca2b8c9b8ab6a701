//! GeoTIFF's tags, both ways. The numbers are those of OGC's GeoTIFF 1.1.

use tiff_reader::{Ifd, Tag, TagValue};

use super::system::{System, Transform};

const PIXEL_SCALE: u16 = 33550;
const TIE_POINTS: u16 = 33922;
const TRANSFORMATION: u16 = 34264;
const KEY_DIRECTORY: u16 = 34735;
const KEY_DOUBLES: u16 = 34736;
const KEY_TEXT: u16 = 34737;
const RATIONAL_POLYNOMIALS: u16 = 50844;

const MODEL_KEY: u16 = 1024;
const RASTER_KEY: u16 = 1025;
const GEOGRAPHIC_KEY: u16 = 2048;
const PROJECTED_KEY: u16 = 3072;
const CITATION_KEY: u16 = 3073;
const USER_DEFINED: u16 = 32767;
/// How GDAL and ArcGIS keep a coordinate system that has no code.
const CITED_TEXT: &str = "ESRI PE String = ";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Values {
    Doubles(Vec<f64>),
    Shorts(Vec<u16>),
    Text(String),
}

/// An image's grid and coordinate system, and the tags that give them.
pub(super) fn parse(image: &Ifd) -> (Transform, Option<System>, Vec<(u16, Values)>) {
    let doubles =
        |code| image.tag(code)?.value.as_f64_vec().filter(|own| own.iter().all(|x| x.is_finite()));
    let keys = image.tag(KEY_DIRECTORY).and_then(|tag| tag.value.as_u16_slice());
    let text = image.tag(KEY_TEXT).and_then(|tag| tag.value.as_str());
    let key = |id: u16| {
        let entries = keys?.as_chunks::<4>().0.iter().skip(1);
        entries
            .filter(|own| own[..2] == [id, 0])
            .map(|own| own[3])
            .find(|own| (1..USER_DEFINED).contains(own))
    };
    let is_geographic = key(MODEL_KEY) == Some(2);
    let system = match key(if is_geographic { GEOGRAPHIC_KEY } else { PROJECTED_KEY }) {
        None => text
            .and_then(|text| text.split_once(CITED_TEXT)?.1.split('|').next())
            .map(System::of_text),
        code => Some(System { code, is_geographic, text: None }),
    };
    let mut transform = transform(doubles).unwrap_or([f64::NAN; 6]);
    // Such a file places the pixels' centres.
    if key(RASTER_KEY) == Some(2) {
        for at in [0, 3] {
            transform[at] -= 0.5 * (transform[at + 1] + transform[at + 2]);
        }
    }
    let numeric = [PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, KEY_DOUBLES, RATIONAL_POLYNOMIALS];
    let tags = numeric.into_iter().filter_map(|code| Some((code, Values::Doubles(doubles(code)?))));
    let tags = tags.chain(keys.map(|own| (KEY_DIRECTORY, Values::Shorts(own.to_vec()))));
    let tags = tags.chain(text.map(|own| (KEY_TEXT, Values::Text(own.into())))).collect();
    (transform, system, tags)
}

pub(super) fn tag((code, values): (u16, Values)) -> Tag {
    let value = match values {
        Values::Doubles(own) => TagValue::Double(own),
        Values::Shorts(own) => TagValue::Short(own),
        Values::Text(own) => TagValue::Ascii(own.replace(|c: char| !c.is_ascii(), "?")),
    };
    Tag::new(code, value)
}

fn transform(doubles: impl Fn(u16) -> Option<Vec<f64>>) -> Option<Transform> {
    if let Some(matrix) = doubles(TRANSFORMATION).filter(|own| own.len() == 16) {
        return Some([3, 0, 1, 7, 4, 5].map(|at| matrix[at]));
    }
    let [wide, high] = *doubles(PIXEL_SCALE)?.first_chunk()?;
    let [column, row, _, east, north] = *doubles(TIE_POINTS)?.first_chunk()?;
    Some([east - column * wide, wide, 0.0, north + row * high, 0.0, -high])
}

pub(super) fn tags(transform: Transform, system: Option<&System>) -> Vec<(u16, Values)> {
    let mut tags = match transform {
        [east, wide, 0.0, north, 0.0, down] if down < 0.0 => vec![
            (PIXEL_SCALE, Values::Doubles(vec![wide, -down, 0.0])),
            (TIE_POINTS, Values::Doubles(vec![0.0, 0.0, 0.0, east, north, 0.0])),
        ],
        [x, a, b, y, c, d] => {
            let rows = [[a, b, 0.0, x], [c, d, 0.0, y], [0.0; 4], [0.0, 0.0, 0.0, 1.0]];
            vec![(TRANSFORMATION, Values::Doubles(rows.concat()))]
        }
    };
    let (model, named) = match system {
        Some(&System { code: Some(code), is_geographic: true, .. }) => {
            (2, [GEOGRAPHIC_KEY, 0, 1, code])
        }
        Some(&System { code: Some(code), .. }) => (1, [PROJECTED_KEY, 0, 1, code]),
        Some(System { text: Some(text), .. }) => {
            let cited = format!("{CITED_TEXT}{}|", text.replace('|', " "));
            let Ok(length) = cited.chars().count().try_into() else { return tags };
            tags.push((KEY_TEXT, Values::Text(cited)));
            (USER_DEFINED, [CITATION_KEY, KEY_TEXT, length, 0])
        }
        _ => return tags,
    };
    let keys = [[1, 1, 0, 3], [MODEL_KEY, 0, 1, model], [RASTER_KEY, 0, 1, 1], named];
    tags.push((KEY_DIRECTORY, Values::Shorts(keys.concat())));
    tags
}
