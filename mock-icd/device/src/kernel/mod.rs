//! Kernels.

mod arguments;
mod queries;
pub(crate) mod sub_groups;

use std::sync::Arc;

use cltape_api::{Bytes, Id, Value};

use self::sub_groups::SubGroupSizes;
use crate::machine::Device;
use crate::program::{KernelCode, Program};
use crate::request::{Request, Result, check, reject, require};

#[derive(Clone)]
pub(crate) struct Kernel {
    program: Id,
    /// For each root device that the program has an executable for. There is at least one.
    codes: Vec<(Id, Arc<KernelCode>)>,
    pub(crate) arguments: Vec<ArgValue>,
    /// The SVM that it reaches through pointers in memory.
    pub(crate) indirect: Vec<u64>,
}

/// What an argument has been set to. It does not keep an object alive.
#[derive(Clone)]
pub(crate) enum ArgValue {
    Unset,
    Bytes(Bytes),
    Local(u64),
    Null,
    Mem(Id),
    Svm(u64),
    Sampler(Id),
}

impl Kernel {
    /// For what is the same on every device.
    fn code(&self) -> &KernelCode {
        &self.codes[0].1
    }

    pub(crate) fn name(&self) -> &str {
        &self.code().name
    }

    pub(crate) fn local_bytes(&self, code: &KernelCode) -> u64 {
        let size = |given: &ArgValue| if let ArgValue::Local(size) = given { *size } else { 0 };
        self.arguments.iter().map(size).fold(code.local_bytes, u64::saturating_add)
    }
}

impl Request<'_> {
    pub(crate) fn create_kernel(&mut self, program: Id, name: &Value) -> Result {
        self.kernel_names(program)?;
        require!(!name.is_null(), PointerNull, "the name is NULL");
        let kernel = self.kernel(program, &name.text())?;
        self.create(&[program], kernel);
        Ok(())
    }

    /// `room` is `None` where only the count is asked for.
    pub(crate) fn create_kernels(&mut self, program: Id, room: Option<u64>) -> Result {
        let names = self.kernel_names(program)?;
        let (count, mut kernels) = (names.len(), Vec::new());
        if let Some(room) = room {
            require!(
                count as u64 <= room,
                ListMalformed,
                "there is room for {room} of {count} kernels"
            );
            kernels = names.iter().map(|name| self.kernel(program, name)).collect::<Result<_>>()?;
        }
        let ids =
            kernels.into_iter().map(|kernel| self.state.create(self.device.id, &[program], kernel));
        let ids = Value::Ids(ids.collect());
        self.put("kernels", ids);
        self.put("num_kernels_ret", Value::Int(count as u64));
        Ok(())
    }

    pub(crate) fn clone_kernel(&mut self, id: Id) -> Result {
        let clone = self.get::<Kernel>(id)?.clone();
        self.create(&[clone.program], clone);
        Ok(())
    }

    fn kernel(&self, program: Id, name: &str) -> Result<Kernel> {
        let executables: Vec<_> = self.get::<Program>(program)?.executables().collect();
        let codes = executables
            .iter()
            .filter_map(|(root, module)| Some((*root, Arc::new(module.code(name)?))));
        let codes: Vec<_> = codes.collect();
        let Some((_, first)) = codes.first() else {
            reject!(
                KernelName,
                "{program} has no kernel \"{name}\"; it has {:?}",
                self.kernel_names(program)?
            );
        };
        let kinds = |code: &KernelCode| {
            code.signature.arguments.iter().map(|of| of.kind).collect::<Vec<_>>()
        };
        let is_alike = codes.len() == executables.len()
            && codes.iter().all(|(_, code)| kinds(code) == kinds(first));
        require!(is_alike, KernelDefinition, "\"{name}\" differs between the devices of {program}");
        for (root, code) in &codes {
            let device = self.root(*root).unwrap_or(self.device);
            let (tokens, most) = (code.tokens, device.quirks.max_kernel_tokens.unwrap_or(u64::MAX));
            check!(
                self,
                tokens <= most,
                KernelTooLarge,
                "kernel \"{name}\" of {tokens} tokens exceeds the {most} that {device} is estimated to hold"
            );
            if let Some(warning) = SubGroupSizes::of(device).assumption(code) {
                self.mock.warn(warning);
            }
        }
        let arguments = vec![ArgValue::Unset; first.signature.arguments.len()];
        Ok(Kernel { program, codes, arguments, indirect: Vec::new() })
    }

    pub(crate) fn code_for<'k>(
        &self,
        kernel: &'k Kernel,
        device: &Device,
    ) -> Result<&'k Arc<KernelCode>> {
        match kernel.codes.iter().find(|(root, _)| *root == device.id) {
            Some((_, code)) => Ok(code),
            None => {
                reject!(ProgramNotBuilt, "{} has not been built for {}", kernel.program, device.id)
            }
        }
    }
}
