//! Which columns of numbers label the rows and are no variable.

/// Fewer rows than this may count up by chance.
const MIN_COUNTER_ROWS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Variable,
    RowNames,
    Dates,
    Text,
    Empty,
}

impl Role {
    /// Judges a column of numbers by its name, if there is a header, its place and its values.
    pub fn of_numbers<Values: Iterator<Item = f64>>(
        name: Option<&str>,
        leading: bool,
        alone: bool,
        values: impl Fn() -> Values,
    ) -> Self {
        let present = || values().filter(|value| !value.is_nan());
        let steps = || present().zip(present().skip(1)).map(|(value, next)| next - value);
        let whole = || present().all(|value| value.fract() == 0.0);
        let long = || steps().nth(MIN_COUNTER_ROWS - 2).is_some();
        let name = name.map(str::to_lowercase);
        let last_word = name.as_deref().and_then(|name| name.rsplit([' ', '_', '.']).next());
        let leading = leading && !alone;
        match (name.as_deref(), last_word) {
            (Some(""), _) if leading => Self::RowNames,
            (Some("rownames" | "row.names" | "row_names" | "rowname" | "unnamed: 0"), _) => {
                Self::RowNames
            }
            (_, Some("date" | "dates" | "datetime" | "timestamp" | "datum")) => Self::Dates,
            (Some("time" | "t" | "year" | "month" | "day"), _)
                if leading && long() && steps().all(|step| step >= 0.0) =>
            {
                Self::Dates
            }
            (_, Some("id")) if whole() => Self::RowNames,
            (Some("index" | "row" | "obs" | "no" | "no."), _) if leading && whole() => {
                Self::RowNames
            }
            _ if !alone && steps().all(|step| step == 1.0) && long() && whole() => Self::RowNames,
            _ => Self::Variable,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Variable => "variables",
            Self::RowNames => "row names",
            Self::Dates => "dates or times",
            Self::Text => "text",
            Self::Empty => "no values",
        }
    }
}
