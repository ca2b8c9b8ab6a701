//! Which options are in range, and which go together.

use ces_models::{Complex64, Field};

use crate::{
    Amount, Estimator, FitError, Loading, Location, MAX_DIM, Shrinkage, Structure, Target,
};

impl Estimator {
    /// [`Self::validate`] for simulated data, which spans all of its variables.
    ///
    /// # Errors
    /// As [`Self::validate`], or if a lower rank is stated.
    pub fn validate_for_full_rank(&self, field: Field, dim: usize) -> Result<(), FitError> {
        self.validate(field, dim)?;
        self.rank.filter(|&rank| rank < dim).map_or(Ok(()), |rank| {
            let requirement = format!("of {rank} cannot be simulated in {dim} variables");
            Err(FitError::invalid("a stated rank", requirement))
        })
    }

    /// Checks the options, for data of this field and dimension.
    ///
    /// # Errors
    /// Names the option that is out of range or that does not go with the others.
    pub fn validate(&self, field: Field, dim: usize) -> Result<(), FitError> {
        let require = |holds: bool, name, requirement: &dyn Fn() -> String| {
            if holds { Ok(()) } else { Err(FitError::invalid(name, requirement())) }
        };
        let in_field = |values: &[Complex64]| {
            values
                .iter()
                .all(|value| value.is_finite() && (field == Field::Complex || value.im == 0.0))
        };
        if dim == 0 {
            return Err(FitError::Empty);
        }
        require(dim <= MAX_DIM, "the number of variables", &|| {
            format!(
                "must be at most {MAX_DIM}, not {dim}: rows are samples, so the data may need transposing"
            )
        })?;
        self.method.validate()?;
        require(self.tolerance > 0.0 && self.tolerance < 1.0, "the tolerance", &|| {
            format!("must be between 0 and 1, not {}", self.tolerance)
        })?;
        require(self.max_iterations > 0, "the iteration limit", &|| "must be at least 1".into())?;
        if let Some(fraction) = self.support_fraction {
            require((0.5..=1.0).contains(&fraction), "the support fraction", &|| {
                format!("must be from 0.5 to 1, not {fraction}")
            })?;
        }
        if let Some(rank) = self.rank {
            require((1..=dim).contains(&rank), "the stated rank", &|| {
                format!("must be from 1 to the {dim} variables, not {rank}")
            })?;
            require(self.solves_plain_equation(), "a stated rank", &|| {
                "cannot be combined with shrinkage, loading or a structure".into()
            })?;
        }
        if let Some(Loading { decibels, noise }) = self.loading {
            require((-60.0..=100.0).contains(&decibels), "the loading", &|| {
                format!("must be from -60 to 100 dB, not {decibels}")
            })?;
            let is_power = noise.is_none_or(|noise| noise.is_normal() && noise > 0.0);
            require(is_power, "the noise floor", &|| "must be positive and finite".into())?;
        }
        if let Location::Known(location) = &self.location {
            require(location.len() == dim && in_field(location), "the known location", &|| {
                format!("must be {dim} finite {field} numbers")
            })?;
        }
        if let Some(Shrinkage { amount, target }) = &self.shrinkage {
            require(self.method.takes_shrinkage(), "shrinkage", &|| {
                format!("works with Tyler, Huber and Student, not with {}", self.method)
            })?;
            if let Amount::Fixed(amount) = amount {
                require((0.0..=1.0).contains(amount), "shrinkage", &|| {
                    format!("must be from 0 to 1, not {amount}")
                })?;
            }
            let is_plain = self.structure == Structure::Free && !matches!(target, Target::Given(_));
            require(is_plain || *amount != Amount::Nonlinear, "non-linear shrinkage", &|| {
                "cannot be combined with a structure or a given target".into()
            })?;
            if let Target::Given(target) = target {
                require(
                    target.dim() == dim && in_field(target.as_slice()),
                    "the shrinkage target",
                    &|| format!("must be a {field} matrix of {dim} × {dim}"),
                )?;
                require(self.structure == Structure::Free, "a given target", &|| {
                    "cannot be combined with a structure".into()
                })?;
            }
        }
        require(
            self.structure == Structure::Free || !self.method.is_high_breakdown(),
            "a structure",
            &|| format!("works with SCM, Tyler, Huber and Student, not with {}", self.method),
        )?;
        match self.structure {
            Structure::LowRank { rank } => require(rank < dim, "the rank", &|| {
                format!("must be below the {dim} variables, not {rank}")
            }),
            Structure::Free | Structure::Persymmetric => Ok(()),
        }
    }
}
