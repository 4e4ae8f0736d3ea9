//! Hashes.

use std::ffi::c_int;

use rb_sys::VALUE;
use rb_sys::ruby_value_type::RUBY_T_HASH;
use rb_sys::st_retval::{ST_CONTINUE, ST_STOP};

use super::{Gvl, IntoValue, List, Result, Value, api, building};

#[derive(Clone, Copy)]
pub struct Hash<'gvl>(Value<'gvl>);

impl<'gvl> Value<'gvl> {
    #[inline]
    pub fn as_hash(self) -> Option<Hash<'gvl>> {
        self.is_type(RUBY_T_HASH).then_some(Hash(self))
    }
}

impl<'gvl> Gvl<'gvl> {
    pub fn hash(self, pairs: impl Iterator<Item = (impl IntoValue, impl IntoValue)>) -> Result<Value<'gvl>> {
        let mut pairs = pairs.map(Ok::<_, magnus::Error>);
        building(|| Ok(self.value(api().hash_try_from_iter(&mut pairs)?)))
    }
}

impl<'gvl> Hash<'gvl> {
    pub fn len(self) -> usize {
        // SAFETY: this is a Hash.
        unsafe { rb_sys::rb_hash_size_num(self.0.0) as usize }
    }

    /// Each key and then its value, for a caller that may let other Ruby code run as it goes through them.
    pub fn flatten(self) -> List<'gvl> {
        let pairs = List::with_capacity(self.0.gvl(), 2 * self.len());
        self.find(|key, value| {
            [key, value].into_iter().for_each(|it| pairs.push(it));
            false
        });
        pairs
    }

    /// The first key whose pair passes `test`, which must neither run Ruby code nor panic.
    #[inline]
    pub fn find(self, mut test: impl FnMut(Value<'gvl>, Value<'gvl>) -> bool) -> Option<Value<'gvl>> {
        type Visit<'a> = &'a mut dyn FnMut(VALUE, VALUE) -> bool;
        unsafe extern "C" fn step(key: VALUE, value: VALUE, visit: VALUE) -> c_int {
            // SAFETY: this is the address that `find` passed.
            let visit = unsafe { &mut *(visit as *mut Visit) };
            (if visit(key, value) { ST_CONTINUE } else { ST_STOP }) as c_int
        }
        let (gvl, mut found) = (self.0.gvl(), None);
        let mut visit: Visit = &mut |key, value| {
            found = Some(gvl.wrap(key)).filter(|&key| test(key, gvl.wrap(value)));
            found.is_none()
        };
        // SAFETY: this is a Hash, and `visit` outlives the walk.
        unsafe { rb_sys::rb_hash_foreach(self.0.0, Some(step), &raw mut visit as VALUE) };
        found
    }
}
