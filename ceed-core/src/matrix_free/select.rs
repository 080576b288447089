//! A form on some of its elements.

use super::form::Role;
use super::{Form, Space};
use crate::backend::memory;
use crate::{ElemMap, Error, Result, Scalar};

impl<T: Scalar> Form<T> {
    /// Its fixed entries.
    pub fn fixed(&self) -> &[u32] {
        &self.fixed
    }

    /// The spaces of its active fields.
    pub fn active_spaces(&self) -> impl Iterator<Item = &Space> {
        let fields = self.integrals.iter().flat_map(|integral| &integral.fields);
        fields.filter(|field| matches!(field.role, Role::Active(_))).map(|field| &field.space)
    }

    /// Splits it into the elements that take no active entry that `is_marked`, and the others. Neither part
    /// has fixed entries.
    pub fn split(&self, is_marked: impl Fn(usize) -> bool) -> Result<[Self; 2]> {
        self.check_complete()?;
        if let Some(entry) = &self.unfit {
            return Err(Error::invalid("constraint", format!("entry {entry} is fixed, but is no index")));
        }
        let mut parts = [(); 2].map(|()| Self { fixed: Vec::new(), ..self.clone() });
        for (k, integral) in self.integrals.iter().enumerate() {
            // This checks that all fields have the same elements.
            let elements = integral.bind(false)?.elements;
            let active = || integral.fields.iter().filter(|field| matches!(field.role, Role::Active(_)));
            let mut lists = [Vec::new(), Vec::new()];
            for element in 0..elements {
                let marked = active().any(|field| field.space.map().entries(element).any(&is_marked));
                memory::push(&mut lists[usize::from(marked)], element)?;
            }
            for (part, elements) in parts.iter_mut().zip(lists) {
                for field in &mut part.integrals[k].fields {
                    field.space =
                        Space::new(&field.space.map().of_elements(&elements)?, field.space.basis())?;
                }
            }
        }
        Ok(parts)
    }

    /// The same form on an active vector of `len` entries, in which `place` finds each of the old ones. Its fixed
    /// entries stay as they are.
    pub fn renumbered(mut self, len: usize, place: impl Fn(usize) -> usize) -> Result<Self> {
        let fields = self.integrals.iter_mut().flat_map(|integral| &mut integral.fields);
        for field in fields.filter(|field| matches!(field.role, Role::Active(_))) {
            field.space =
                Space::new(&ElemMap::renumbered(field.space.map(), len, &place)?, field.space.basis())?;
        }
        Ok(self)
    }
}
