//! The options of a test of change.

use std::fmt;
use std::str::FromStr;

use ces_models::{Field, Scalar};
use mest_mahalanobis::{LawChoice, Policy};
use serde::{Deserialize, Serialize};

use crate::DetectError;
use crate::background::window::require_odd;
use crate::error::require;

/// HH, HV, VH and VV. Most SAR products have two of them, and hardly any optical one has so few bands.
const POLARISATIONS: usize = 4;
const DUAL_POLARISATION: usize = 2;
/// The usual width for speckle, in which three channels have sixteen samples each.
const SAR_WINDOW: [usize; 2] = [7; 2];
/// Years of a satellite's passes. Finding the date takes the square of their number.
const MOST_DATES: usize = 1000;

/// What made the images, which decides the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sensor {
    /// Two real dates, between which the gains, the offsets and the mixing of the bands may change.
    Optical,
    /// Any number of dates with speckle: complex, or intensities, amplitudes or decibels.
    Sar,
}

/// Which dates are compared, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// Their number. The scene has the bands of each in turn.
    pub dates: usize,
    /// By default it is SAR for complex data, for more than two dates, for one or two bands, and for up to
    /// four bands with a window and speckle.
    pub sensor: Option<Sensor>,
    /// The full, odd height and width. By default it is 7 × 7 for SAR, and one pixel for optical dates.
    pub window: Option<[usize; 2]>,
}

impl Change {
    /// Between so many `dates`.
    pub fn new(dates: usize) -> Self {
        Self { dates, sensor: None, window: None }
    }

    /// Sets [`Self::sensor`].
    pub fn with_sensor(self, sensor: impl Into<Option<Sensor>>) -> Self {
        Self { sensor: sensor.into(), ..self }
    }

    /// Sets [`Self::window`].
    pub fn with_window(self, window: impl Into<Option<[usize; 2]>>) -> Self {
        Self { window: window.into(), ..self }
    }

    /// The sensor and the window, for so many `bands` on all dates together.
    pub(crate) fn settled(
        &self,
        field: Field,
        bands: usize,
        has_speckle: impl FnOnce() -> bool,
    ) -> (Sensor, [usize; 2]) {
        let is_sar = field == Field::Complex
            || self.dates > 2
            || bands <= DUAL_POLARISATION * self.dates
            || (self.window.is_some() && bands <= POLARISATIONS * self.dates && has_speckle());
        match self.sensor.unwrap_or(if is_sar { Sensor::Sar } else { Sensor::Optical }) {
            Sensor::Sar => (Sensor::Sar, self.window.unwrap_or(SAR_WINDOW)),
            Sensor::Optical => (Sensor::Optical, self.window.unwrap_or([1; 2])),
        }
    }

    pub(crate) fn validate<T: Scalar>(
        &self,
        bands: usize,
        policy: &Policy,
    ) -> Result<(), DetectError> {
        let dates = self.dates;
        require!(
            (2..=MOST_DATES).contains(&dates),
            "a change needs from 2 to {MOST_DATES} dates, not {dates}"
        );
        require!(bands.is_multiple_of(dates), "{bands} bands are not those of {dates} dates");
        let (sensor, window) = self.settled(T::FIELD, bands, || true);
        require_odd("window", window)?;
        require!(
            sensor == Sensor::Sar || (dates == 2 && T::FIELD == Field::Real),
            "the optical test takes two dates of real values"
        );
        require!(
            policy.law.is_learnt()
                || (T::FIELD == Field::Complex && matches!(policy.law, LawChoice::Known(_))),
            "the law of a change is learnt, or for complex dates may be one such as gaussian, not {}",
            policy.law
        );
        Ok(())
    }
}

impl FromStr for Sensor {
    type Err = DetectError;

    fn from_str(text: &str) -> Result<Self, DetectError> {
        match text.to_lowercase().as_str() {
            "optical" => Ok(Self::Optical),
            "sar" => Ok(Self::Sar),
            _ => Err(DetectError::Invalid(format!(
                "unknown sensor {text:?}: expected optical or sar"
            ))),
        }
    }
}

impl fmt::Display for Sensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Optical => "optical",
            Self::Sar => "sar",
        })
    }
}
