//! A plugin's object.

use std::sync::Arc;

use ceed_core::backend::{Arguments, Buffer, Description, Kind, Mode, Object, Operands, Plan};
use ceed_core::{Error, Result, Scalar};

use super::buffer::PluginBuffer;
use super::{Foreign, Session, supported};
use crate::abi::{self, List, encode_kind, encode_mode, scalar_number, sized, with_encoded};

pub struct PluginObject {
    raw: Foreign<abi::Object>,
    kind: Kind,
    /// An operator's object calls the plan's functions.
    _plan: Option<Arc<Plan>>,
    session: Arc<Session>,
}

impl PluginObject {
    pub(super) fn new<T: Scalar>(session: &Arc<Session>, description: Description<'_>) -> Result<Self> {
        session.check()?;
        let (scalar, kind) = (scalar_number::<T>(), encode_kind(description.kind()));
        let mut raw = sized!(abi::Object { backend: session.backend.0, scalar, kind });
        // SAFETY: the struct is that of this kind, and outlives the call.
        with_encoded(description, |plain| unsafe { call!(session.plugin, create(&mut raw, plain)) })?;
        let _plan = if let Description::Operator(plan) = description { Some(plan.clone()) } else { None };
        Ok(Self { raw: Foreign(raw), kind: description.kind(), _plan, session: session.clone() })
    }

    /// Lends `call` the operands in the ABI's form.
    fn submit<T: Scalar>(
        &self,
        mode: Mode,
        operands: Operands<'_, '_, T>,
        call: impl FnOnce(&abi::Operands) -> Result<()>,
    ) -> Result<()> {
        self.session.check()?;
        let (mode, block) = encode_mode(mode);
        let inputs: List<_> = operands.inputs.iter().map(|buffer| PluginBuffer::raw(*buffer)).collect();
        let outputs: List<_> = operands.outputs.iter().map(|buffer| PluginBuffer::raw(&**buffer)).collect();
        call(&sized!(abi::Operands {
            mode,
            block,
            inputs: inputs.as_ptr(),
            input_count: inputs.len(),
            outputs: outputs.as_ptr(),
            output_count: outputs.len(),
            registers: operands.scalars.as_deref().map_or(std::ptr::null(), PluginBuffer::raw),
            arguments: operands.arguments,
        }))
    }
}

impl<T: Scalar> Object<T> for PluginObject {
    fn offers(&self, mode: Mode) -> bool {
        // SAFETY: the object is the plugin's.
        self.session
            .succeeded(unsafe { call!(self.session.plugin, offers(&self.raw.0, encode_mode(mode).0)) })
    }

    unsafe fn refresh(&mut self, values: &dyn Buffer<T>) -> Result<()> {
        self.session.check()?;
        // SAFETY: the caller's promise.
        supported(unsafe { call!(self.session.plugin, refresh(&self.raw.0, PluginBuffer::raw(values))) })
            .map(drop)
    }

    unsafe fn apply(&self, mode: Mode, operands: Operands<'_, '_, T>) -> Result<()> {
        // SAFETY: the caller's promise.
        self.submit(mode, operands, |operands| unsafe {
            call!(self.session.plugin, apply(&self.raw.0, operands))
        })
        .map_err(|error| match error {
            Error::Unsupported { .. } => Error::Plugin {
                file: self.session.plugin.file.clone(),
                cause: format!(
                    "it made an object of the kind {:?}, but cannot apply it in the mode {mode:?}",
                    self.kind
                ),
            },
            other => other,
        })
    }

    unsafe fn apply_to_host(&self, input: &[T], outputs: &mut [&mut dyn Buffer<T>]) -> Result<()> {
        let operands = Operands { inputs: &[], outputs, scalars: None, arguments: Arguments::default() };
        // SAFETY: the caller's promise.
        self.submit(Mode::Forward, operands, |operands| unsafe {
            call!(
                self.session.plugin,
                apply_to_host(&self.raw.0, input.as_ptr().cast(), input.len(), operands)
            )
        })
    }
}

impl Drop for PluginObject {
    fn drop(&mut self) {
        // SAFETY: this is the object's last use.
        self.session.succeeded(unsafe { call!(self.session.plugin, release_object(&self.raw.0)) });
    }
}
