//! The ranges that are open at some moment.

use std::ops::Deref;
use std::sync::Arc;

use super::Annotation;

/// Open ranges, the oldest first. A clone shares them, and an empty list allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Ranges(Option<Arc<[Arc<Annotation>]>>);

impl Deref for Ranges {
    type Target = [Arc<Annotation>];

    fn deref(&self) -> &Self::Target {
        self.0.as_deref().unwrap_or_default()
    }
}

impl FromIterator<Arc<Annotation>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Arc<Annotation>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().collect();
        ranges.sort_by_key(|range| range.id);
        Self((!ranges.is_empty()).then(|| ranges.into()))
    }
}

/// Lists are equal if their ranges have the same ids.
impl PartialEq for Ranges {
    fn eq(&self, other: &Self) -> bool {
        self.iter().map(|range| range.id).eq(other.iter().map(|range| range.id))
    }
}

impl Eq for Ranges {}
