//! Times and time spans, which other formats count in some unit, as float64 seconds or int64 nanoseconds.

use belay_core::{DType, Result, bail, error};

use crate::contents::quoted;

/// NumPy's NaT.
pub(crate) const MISSING: i64 = i64::MIN;
const NANOSECONDS: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// This many seconds, divided by a power of ten.
    Seconds(i64, i64),
    /// This many months of the calendar, from January 1970.
    Months(i64),
    /// NumPy's unit for an array of nothing but NaT.
    Unspecified,
}

impl Unit {
    /// Turns int64 counts of this unit into seconds if `dtype` is float64, and otherwise into nanoseconds.
    pub(crate) fn convert(self, elements: &mut [u8], dtype: DType) -> Result<()> {
        for element in elements.as_chunks_mut().0 {
            *element = match (i64::from_le_bytes(*element), dtype) {
                (MISSING, DType::F64) => f64::NAN.to_le_bytes(),
                (MISSING, _) => bail!(Format, "a time is missing, and int64 has no NaN"),
                (count, DType::F64) => self.seconds(count)?.to_le_bytes(),
                (count, _) => self.nanoseconds(count)?.to_le_bytes(),
            };
        }
        Ok(())
    }

    /// A count as a fraction of seconds.
    fn fraction(self, count: i64) -> Result<(i128, i64)> {
        match self {
            Self::Seconds(multiple, divisor) => Ok((count as i128 * multiple as i128, divisor)),
            Self::Months(multiple) => Ok((days_before_month(count as i128 * multiple as i128) * 86_400, 1)),
            Self::Unspecified => bail!(Format, "its times have no unit"),
        }
    }

    fn seconds(self, count: i64) -> Result<f64> {
        let (dividend, divisor) = self.fraction(count)?;
        Ok(match i64::try_from(dividend) {
            Ok(exact) if exact.unsigned_abs() <= 1 << 53 => exact as f64 / divisor as f64,
            // Rounding the dividend first would take whole seconds off their value.
            Ok(long) => (long / divisor) as f64 + (long % divisor) as f64 / divisor as f64,
            Err(_) => dividend as f64 / divisor as f64,
        })
    }

    fn nanoseconds(self, count: i64) -> Result<i64> {
        if self == Self::Seconds(1, NANOSECONDS) {
            return Ok(count);
        }
        let (dividend, divisor) = self.fraction(count)?;
        let whole = dividend.checked_mul(NANOSECONDS as i128).filter(|scaled| scaled % divisor as i128 == 0);
        whole.and_then(|scaled| i64::try_from(scaled / divisor as i128).ok()).ok_or_else(|| {
            error!(
                Format,
                "the time {:?} s is not a whole number of nanoseconds in int64",
                dividend as f64 / divisor as f64
            )
        })
    }
}

/// Both are counted from January 1970.
fn days_before_month(months: i128) -> i128 {
    const BEFORE_MONTH: [i128; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    let leap_days_through = |year: i128| year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    let (years, month) = (months.div_euclid(12), months.rem_euclid(12) as usize);
    let last_february = 1969 + years + (month >= 2) as i128;
    365 * years + BEFORE_MONTH[month] + leap_days_through(last_february) - leap_days_through(1969)
}

/// What `dtypes:` asks times to be: float64 or int64.
#[derive(Clone, Debug)]
pub enum TimeDTypes {
    All(DType),
    /// A name stands for a column, or for all the columns inside it.
    Named(Vec<(String, DType)>),
}

impl Default for TimeDTypes {
    fn default() -> Self {
        Self::All(DType::F64)
    }
}

impl TimeDTypes {
    /// For the column with these names, from the outermost. The innermost that is asked for counts.
    pub(crate) fn of<'a>(&self, path: impl DoubleEndedIterator<Item = &'a str>) -> DType {
        match self {
            Self::All(dtype) => *dtype,
            Self::Named(asked) => {
                let found = path.rev().find_map(|name| asked.iter().find(|(other, _)| other == name));
                found.map_or(DType::F64, |(_, dtype)| *dtype)
            }
        }
    }

    /// Refuses a name that is not among those of the columns of times, which is likely to be a slip.
    pub fn check<'a>(&self, names: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        let Self::Named(asked) = self else { return Ok(()) };
        match asked.iter().find(|(name, _)| !names.clone().any(|other| other == name)) {
            Some((name, _)) => bail!(Argument, "dtypes names {}, which is not a column of times", quoted(name)),
            None => Ok(()),
        }
    }
}
