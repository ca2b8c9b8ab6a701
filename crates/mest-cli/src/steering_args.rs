//! The options that steer to Doppler frequencies and directions.

use clap::{ArgGroup, Args};
use mest_detect::{MAX_SIGNATURES, Steering};

#[derive(Args)]
#[command(group(ArgGroup::new("steering").args(["doppler", "doppler_bins"])))]
pub struct SteeringArgs {
    /// Steer to these Doppler frequencies, in cycles a pulse
    #[arg(long, value_name = "F,F", value_delimiter = ',', allow_hyphen_values = true)]
    doppler: Vec<f64>,
    /// Search all Doppler frequencies, in this many cells in an FFT's order
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_SIGNATURES as i64))]
    doppler_bins: Option<u16>,
    /// Steer an array's channels too, to these frequencies in cycles a channel: a sample is then
    /// pulses × channels
    #[arg(
        long,
        value_name = "F,F",
        value_delimiter = ',',
        allow_hyphen_values = true,
        requires = "steering"
    )]
    pub spatial: Vec<f64>,
}

impl SteeringArgs {
    /// For samples with so many `channels`, if they are steered.
    pub fn steering(&self, channels: usize) -> Option<Steering> {
        let steering = match self.doppler_bins {
            Some(bins) => Steering::in_bins(bins.into()),
            None if self.doppler.is_empty() => return None,
            None => Steering::at(&self.doppler),
        };
        Some(if self.spatial.is_empty() {
            steering
        } else {
            steering.with_array(channels, &self.spatial)
        })
    }
}
