//! A context, and the sharing of what is made on it.

use std::cell::RefCell;
use std::sync::Arc;

use ceed::{Ceed, Result};
use parking_lot::ReentrantMutex;

use crate::invalid;

/// A backend, on whose objects threads take turns. With one lock for all of them, a call can take its objects in
/// any order, and a callback can use them too.
#[derive(Clone)]
pub struct Context {
    ceed: Ceed,
    turn: Arc<ReentrantMutex<()>>,
}

impl From<Ceed> for Context {
    fn from(ceed: Ceed) -> Self {
        Self { ceed, turn: Arc::default() }
    }
}

impl Context {
    /// The backend.
    pub fn ceed(&self) -> &Ceed {
        &self.ceed
    }

    /// Runs several calls with no other thread's in between.
    pub fn in_one_turn<R>(&self, calls: impl FnOnce() -> R) -> R {
        let _turn = self.turn.lock();
        calls()
    }

    /// Shares an object of this context. Errors call it `what`.
    pub fn share<T>(&self, what: &'static str, object: T) -> Shared<T> {
        Shared { object: Arc::new(ReentrantMutex::new(RefCell::new(object))), what, context: self.clone() }
    }
}

/// An object that lives as long as any clone of this.
pub struct Shared<T> {
    object: Arc<ReentrantMutex<RefCell<T>>>,
    what: &'static str,
    context: Context,
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self { object: self.object.clone(), what: self.what, context: self.context.clone() }
    }
}

impl<T> Shared<T> {
    /// The context that it was made on.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Whether both share one object.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object)
    }

    /// Waits for the context's turn, and lends the object.
    pub fn read<R>(&self, body: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let (_turn, object) = (self.context.turn.lock(), self.object.lock());
        body(&*object.try_borrow().map_err(|_| invalid(self.what, "a running call is changing it"))?)
    }

    /// Like [`read`](Self::read), for a change.
    pub fn write<R>(&self, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let (_turn, object) = (self.context.turn.lock(), self.object.lock());
        let in_use = |_| invalid(self.what, "a running call uses it, so it cannot change");
        body(&mut *object.try_borrow_mut().map_err(in_use)?)
    }
}
