//! Setting a kernel's arguments.

use cltape_api::{Class, Id, Value, cl};
use cltape_source::{Access, Argument, ParamKind};

use super::{ArgValue, Kernel};
use crate::memory::{Mem, Shape};
use crate::request::{Request, Result, check, reject, require};

/// That of this process, whatever the device's pointers are.
const HANDLE_SIZE: u64 = size_of::<usize>() as u64;
/// No device takes a larger argument, so one is not padded up to this size.
const LARGEST_VALUE: u64 = 1 << 20;

/// The OpenCL C type of an image.
fn type_name(kind: u32) -> &'static str {
    match kind {
        cl::CL_MEM_OBJECT_IMAGE1D => "image1d_t",
        cl::CL_MEM_OBJECT_IMAGE1D_BUFFER => "image1d_buffer_t",
        cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => "image1d_array_t",
        cl::CL_MEM_OBJECT_IMAGE2D => "image2d_t",
        cl::CL_MEM_OBJECT_IMAGE2D_ARRAY => "image2d_array_t",
        _ => "image3d_t",
    }
}

/// How messages name an argument.
fn named(argument: &Argument) -> String {
    format!("argument \"{} {}\"", argument.type_name, argument.name)
}

impl Request<'_> {
    #[inline]
    pub(super) fn declared(&self, id: Id, index: u64) -> Result<&Argument> {
        let code = self.get::<Kernel>(id)?.code();
        let arguments = &code.signature.arguments;
        match usize::try_from(index).ok().and_then(|index| arguments.get(index)) {
            Some(argument) => Ok(argument),
            None => reject!(
                ArgIndex,
                "\"{}\" has {} arguments, so none is {index}",
                code.name,
                arguments.len()
            ),
        }
    }

    pub(crate) fn set_argument(&mut self, id: Id, index: u64, size: u64, value: &Value) -> Result {
        // A scalar of the size that the argument has accepted before passes every check.
        let kernel = self.state.find_mut::<Kernel>(id);
        if let (Some(ArgValue::Bytes(old)), Value::Bytes(new)) =
            (kernel.and_then(|it| it.arguments.get_mut(usize::try_from(index).ok()?)), value)
            && [old.len() as u64, new.len() as u64] == [size; 2]
        {
            old.clone_from(new);
            return Ok(());
        }
        let declared = self.declared(id, index)?;
        let given = match declared.kind {
            ParamKind::Value => self.value(declared, size, value)?,
            ParamKind::Local => {
                check!(
                    self,
                    value.is_null(),
                    ArgLocalValue,
                    "{} is local, so its value must be NULL",
                    named(declared)
                );
                check!(
                    self,
                    size > 0,
                    ArgLocalEmpty,
                    "{} is local, and its size is 0",
                    named(declared)
                );
                ArgValue::Local(size.max(1))
            }
            _ => self.object(declared, size, value)?,
        };
        if let Some(kernel) = self.state.find_mut::<Kernel>(id) {
            kernel.arguments[index as usize] = given;
        }
        Ok(())
    }

    #[inline]
    fn value(&self, declared: &Argument, size: u64, value: &Value) -> Result<ArgValue> {
        require!(!value.is_null(), ArgNull, "the value of {} is NULL", named(declared));
        let wanted = declared.size.unwrap_or(size.max(1));
        let reason = || format!("{} has {wanted} B, not {size} B", named(declared));
        if declared.is_structure {
            check!(self, size == wanted, ArgStructSize, "{}", reason());
        } else {
            check!(self, size == wanted, ArgSize, "{}", reason());
        }
        match value {
            Value::Bytes(bytes) if bytes.len() as u64 == wanted => {
                Ok(ArgValue::Bytes(bytes.clone()))
            }
            Value::Bytes(bytes) if wanted <= LARGEST_VALUE => {
                let mut bytes = bytes.to_vec();
                bytes.resize(wanted as usize, 0);
                Ok(ArgValue::Bytes(bytes[..].into()))
            }
            Value::Id(id) => reject!(ArgKind, "{} is a value, and is given {id}", named(declared)),
            _ => reject!(ArgSize, "{size} B cannot be read for {}", named(declared)),
        }
    }

    fn object(&self, declared: &Argument, size: u64, value: &Value) -> Result<ArgValue> {
        let what = || named(declared);
        let is_handle = size == HANDLE_SIZE;
        check!(
            self,
            is_handle,
            ArgHandleSize,
            "{} takes a handle of {HANDLE_SIZE} B, not {size} B",
            what()
        );
        let is_pointer = matches!(declared.kind, ParamKind::Global | ParamKind::Constant);
        let id = match value {
            Value::Id(id) => *id,
            _ if value.bytes().iter().any(|&byte| byte != 0) => Id::new(Class::Foreign, 0),
            _ if is_pointer => return Ok(ArgValue::Null),
            Value::Null => reject!(ArgNull, "the value of {} is NULL", what()),
            _ => Id::NULL,
        };
        match declared.kind {
            ParamKind::Sampler => {
                return self.check_handle(id, Class::Sampler).map(|()| ArgValue::Sampler(id));
            }
            ParamKind::Queue => return Err(self.device_queues()),
            _ => {}
        }
        let mem = self.get::<Mem>(id)?;
        let is_right_kind = match mem.shape {
            Shape::Buffer => is_pointer,
            Shape::Pipe { .. } => declared.kind == ParamKind::Pipe,
            Shape::Image(image) => {
                declared.kind == ParamKind::Image
                    && declared.resolved_type.replace("_depth", "") == type_name(image.kind)
            }
        };
        require!(is_right_kind, ArgKind, "{id} is not of the kind that {} takes", what());
        let is_allowed = match declared.access {
            Some(Access::ReadOnly) => mem.kernels_may_read(),
            Some(Access::WriteOnly) => mem.kernels_may_write(),
            Some(Access::ReadWrite) => mem.kernels_may_read() && mem.kernels_may_write(),
            None => true,
        };
        check!(
            self,
            is_allowed,
            ArgImageAccess,
            "the flags of {id} forbid the access of {}",
            what()
        );
        Ok(ArgValue::Mem(id))
    }

    pub(crate) fn set_svm_argument(&mut self, id: Id, index: u64, pointer: u64) -> Result {
        self.svm_capabilities()?;
        let declared = self.declared(id, index)?;
        let is_pointer = matches!(declared.kind, ParamKind::Global | ParamKind::Constant);
        require!(is_pointer, ArgKind, "{} is not a global or constant pointer", named(declared));
        let given = if pointer == 0 {
            ArgValue::Null
        } else {
            self.svm(pointer, 0).map(|_| ArgValue::Svm(pointer))?
        };
        self.get_mut::<Kernel>(id)?.arguments[index as usize] = given;
        Ok(())
    }

    pub(crate) fn set_exec_info(&mut self, id: Id, name: u32, value: &Value) -> Result {
        let has_system = self.svm_capabilities()? & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0;
        require!(!value.is_null(), PointerNull, "the value is NULL");
        match name {
            cl::CL_KERNEL_EXEC_INFO_SVM_PTRS => {
                self.get_mut::<Kernel>(id)?.indirect = value.ints().into()
            }
            cl::CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
                let is_off = value.bytes().iter().all(|&byte| byte == 0);
                check!(
                    self,
                    is_off || has_system,
                    FeatureMissing,
                    "{} has no system SVM",
                    self.device
                );
            }
            _ => reject!(QueryUnknown, "{name:#x} is not a setting of a kernel"),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use cltape_api::{Driver, Value, call, cl};
    use cltape_profile::Profile;
    use cltape_test_application::{Application, HOST};

    use crate::{Mock, Settings};

    #[test]
    fn a_scalar_that_has_been_set_is_still_checked_for_its_size() {
        let app = Application::new(Mock::new(Settings::dry(Profile::load("pocl").unwrap()), HOST));
        let kernel = app.kernel("kernel void k(int n) {}", &[]);
        let set = |size: u64| {
            let value = Value::from_bytes(&vec![1; size as usize]);
            app.driver.call(&call!(clSetKernelArg, kernel, 0, size, value)).status
        };
        let (ok, refused) = (cl::CL_SUCCESS, cl::CL_INVALID_ARG_SIZE);
        assert_eq!([4, 4, 8, 2, 4].map(set), [ok, ok, refused, refused, ok]);
    }
}
