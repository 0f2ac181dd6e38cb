//! The statements of one process.

use anyhow::Result;
use cltape_api::{Call, Class, Entry, Group, Id, Kind, Origin, Returns, Role, cl};
use rustc_hash::FxHashSet;

use super::names::{Names, Variable, declaration, type_name};
use super::{Program, text};
use crate::numbers::{Element, Tolerance};
use crate::recording::Plan;
use crate::script::{Check, Content, DUMMY, Op, Pitch, Purpose, Span, Step, split};
use crate::trace::named;

pub(super) struct Function<'a, 'b> {
    pub(super) program: &'a mut Program<'b>,
    pub(super) plan: &'a Plan,
    pub(super) names: Names,
    lines: Vec<String>,
    /// The objects and blocks that some statement takes. Others get no variable.
    used: FxHashSet<Variable>,
}

impl Function<'_, '_> {
    pub(super) fn body(program: &mut Program<'_>, plan: &Plan) -> Result<String> {
        let (names, lines, used) = (Names::default(), Vec::new(), used(plan));
        let mut function = Function { program, plan, names, lines, used };
        plan.script.ops.iter().try_for_each(|op| function.op(op))?;
        Ok(function.lines.iter().map(|line| format!("    {line}\n")).collect())
    }

    pub(super) fn line(&mut self, line: String) {
        self.lines.push(line);
    }

    fn op(&mut self, op: &Op) -> Result<()> {
        let line = match op {
            Op::Call(step) => self.call(step)?,
            &Op::Allocate { block, size, content, purpose } => {
                let (stem, value) = match (purpose, content) {
                    (Purpose::Lent, _) => {
                        let size = text::narrow("size_t", size);
                        ("host", format!("{}({size})", self.program.using("page_aligned")))
                    }
                    (Purpose::Output, _) => ("output", self.program.filled(size, 0)),
                    (_, Content::Filled(byte)) => ("input", self.program.filled(size, byte)),
                    (_, Content::Data(data)) => ("input", self.program.bytes(data, None)?),
                };
                let name = self.names.add(Variable::Block(block), stem);
                format!("unsigned char *{name} = {value};")
            }
            Op::Store { to, data } => {
                let (place, bytes) = (self.pointer(to.address), self.program.bytes(*data, None)?);
                let (store, shape) = match self.padding(to) {
                    None => ("store", data.length.to_string()),
                    Some(shape) => ("store_rows", shape),
                };
                format!("{}({place}, {bytes}, {shape});", self.program.using(store))
            }
            Op::Check(check) => self.check(check)?,
            &Op::Free { block } => {
                format!("free({});", self.pointer(crate::script::address(block, 0)))
            }
        };
        self.line(line);
        Ok(())
    }

    fn check(&mut self, check: &Check) -> Result<String> {
        let item = &self.plan.trace.items[check.item];
        let Some(wanted) = item.correct.or(check.recorded) else { return Ok(String::new()) };
        let element =
            self.program.tolerance.element.unwrap_or(check.element).fitting(check.at.size[0]);
        let mut got = self.pointer(check.at.address);
        if let Some(shape) = self.padding(&check.at) {
            got = format!("{}({got}, {shape})", self.program.using("without_padding"));
        }
        let kind = match element {
            Element::Signed(_) => "SIGNED",
            Element::Unsigned(_) => "UNSIGNED",
            Element::Float(_) => "FLOATS",
        };
        let doubt = if check.is_doubtful { " | UNWRITTEN" } else { "" };
        // A program that shows a bug must pass on every correct driver.
        let tolerance = Tolerance { allows_rounding: item.is_culprit, ..self.program.tolerance };
        let most = match tolerance.allowed(element, self.plan.facts[check.item].is_rounded()) {
            most if element.is_float() && most == tolerance.ulps => "ULPS".into(),
            most => text::number(most),
        };
        let (size, width) = (wanted.length, element.size());
        let wanted = self.program.bytes(wanted, Some(element))?;
        Ok(format!(
            "{}({got}, {wanted}, {size}, {width}, {kind}{doubt}, {most});",
            self.program.using("COMPARE")
        ))
    }

    /// The sizes and pitches of a span, unless it is one row.
    fn padding(&mut self, span: &Span) -> Option<String> {
        let [width, height, depth] = span.size;
        let block = self.pointer(crate::script::address(split(span.address).0, 0));
        let pitches = match span.pitch {
            _ if height * depth == 1 => return None,
            Pitch::Fixed([row, slice]) => format!("{row}, {slice}"),
            Pitch::Mapped { is_1d_array: true } => format!("{block}_pitch[1], 0"),
            Pitch::Mapped { .. } => format!("{block}_pitch[0], {block}_pitch[1]"),
        };
        Some(format!("{width}, {height}, {depth}, {pitches}"))
    }

    pub(super) fn pointer(&mut self, address: u64) -> String {
        match split(address) {
            (DUMMY, _) => self.program.using("answer").into(),
            (block, offset) => match self.names.get(Variable::Block(block)) {
                Some(name) if offset > 0 => format!("{name} + {offset}"),
                name => name.unwrap_or("NULL").into(),
            },
        }
    }

    /// The variable of an object. Platforms and devices are found where they are first needed.
    pub(super) fn object(&mut self, id: Id) -> String {
        if let Some(name) = self.names.get(Variable::Object(id)) {
            return name.into();
        }
        let mut wanted = self.plan.script.devices.iter();
        let (class, value) = match wanted.find(|it| it.id == id || it.id.platform() == id) {
            None => return "NULL".into(),
            Some(device) if device.id == id => {
                let name = text::string(device.name.as_bytes());
                let found =
                    format!("{}({name}, {})", self.program.using("find_device"), device.twins);
                let driver = text::string(device.driver.as_bytes());
                let announced = self.program.using("announced");
                (Class::Device, format!("{announced}({found}, {name}, {driver})"))
            }
            Some(device) => {
                let device = self.object(device.id);
                (Class::Platform, format!("{}({device})", self.program.using("platform_of")))
            }
        };
        let name = self.names.add(Variable::Object(id), class.name());
        self.line(format!("{} {name} = {value};", type_name(class)));
        name
    }

    /// The status that a call must give, if any.
    fn expectation(&self, step: &Step) -> Option<i32> {
        let trace = &self.plan.trace;
        let item = trace.items.get(step.item).filter(|_| step.is_compared)?;
        match item.error().filter(|_| !item.is_culprit) {
            None => Some(cl::CL_SUCCESS),
            // Beside a bug, another error may be a part of it, which a correct driver would not give.
            Some(_) if trace.death.is_some() || trace.culprit().is_some() => None,
            Some(status) => Some(status).filter(|&status| status != cl::CL_SUCCESS),
        }
    }

    fn call(&mut self, step: &Step) -> Result<String> {
        let (call, row) = (&step.call, step.call.row());
        let variable = self.result(step);
        let arguments = self.arguments(step, variable.as_ref().map(|it| it.1.as_str()))?;
        let mut text = format!("{}({})", self.callee(call), arguments.join(", "));
        let has_errcode = row.params.iter().any(|param| param.kind == Kind::Errcode);
        let is_culprit = step.is_compared && self.plan.trace.items[step.item].is_culprit;
        if let Some(device) =
            self.plan.script.devices.first().filter(|_| is_culprit && row.role == Role::Build)
        {
            let (program, device) = (self.object(call.subject()), self.object(device.id));
            text = format!("{}({program}, {device}, {text})", self.program.using("print_log"));
        }
        let error = |status: i32| text::symbol(Group::ErrorCode, status as u64);
        text = match (row.returns, self.expectation(step)) {
            (Returns::Nothing | Returns::Function, _) | (_, None) => text,
            (Returns::Status, Some(cl::CL_SUCCESS)) => {
                format!("{}({text})", self.program.using("CHECK"))
            }
            (Returns::Status, Some(status)) => {
                format!("{}({text}, {})", self.program.using("REFUSED"), error(status))
            }
            (_, Some(cl::CL_SUCCESS)) => {
                if !has_errcode {
                    self.line("status = CL_SUCCESS;".into());
                }
                format!("{}({text})", self.program.using("CREATE"))
            }
            (_, Some(status)) => {
                format!("{}(({text}, status), {})", self.program.using("REFUSED"), error(status))
            }
        };
        Ok(match variable {
            Some((type_name, name)) => format!("{} = {text};", declaration(type_name, &name)),
            None => text + ";",
        })
    }

    /// The type and name of the variable for what a call returns, if that is used.
    fn result(&mut self, step: &Step) -> Option<(&'static str, String)> {
        let (result, row) = (&step.reply.as_ref()?.result, step.call.row());
        let (variable, type_name, stem) = match row.returns {
            Returns::Object(class) => {
                let kernel = self.plan.facts[step.item].kernel.as_deref().map(text::identifier);
                let stem = match (class, kernel.filter(|name| !name.is_empty())) {
                    (Class::Kernel, Some(name)) => format!("{name}_kernel").replace("cl_", "cl"),
                    (Class::Mem, _) if step.call.position(|it| it == Kind::Format).is_some() => {
                        "image".into()
                    }
                    (Class::Mem, _) => "buffer".into(),
                    _ => class.name().into(),
                };
                (Variable::Object(result.id()), type_name(class), stem)
            }
            Returns::Pointer => {
                let stem = if row.role == Role::Create { "svm" } else { "mapped" };
                (Variable::Block(split(result.int()).0), "unsigned char *", stem.into())
            }
            _ => return None,
        };
        let is_used = !result.is_null() && self.used.contains(&variable);
        is_used.then(|| (type_name, self.names.add(variable, &stem)))
    }

    /// The function to call. One that no loader is sure to export is fetched.
    fn callee(&mut self, call: &Call) -> String {
        let row = call.row();
        if call.entry == Entry::clSetCommandQueueProperty {
            self.program.switches.insert("CL_USE_DEPRECATED_OPENCL_1_0_APIS");
        }
        let name = match row.origin {
            Origin::Core(major, minor) if (major, minor) <= (3, 0) => return row.symbol().into(),
            Origin::Core(..) => format!("{}KHR", row.symbol()),
            _ => row.symbol().into(),
        };
        let types: Vec<_> = row.params.iter().map(|param| parameter_type(param.kind)).collect();
        let returns = if row.returns == Returns::Status { "cl_int " } else { "void *" };
        let typedef = format!("typedef {returns}(CL_API_CALL *{name}_call)({});", types.join(", "));
        self.program.declarations.insert(typedef);
        let platform = self.plan.script.devices.first().map_or(Id::NULL, |it| it.id.platform());
        format!("{}({}, {name})", self.program.using("EXTENSION"), self.object(platform))
    }
}

fn parameter_type(kind: Kind) -> &'static str {
    match kind {
        Kind::Int | Kind::Status => "cl_int",
        Kind::Flags(_) => "cl_bitfield",
        Kind::Size | Kind::Length | Kind::Capacity => "size_t",
        _ if kind.is_scalar() => "cl_uint",
        _ if kind.is_output() => "void *",
        _ => "const void *",
    }
}

fn used(plan: &Plan) -> FxHashSet<Variable> {
    let block = |address| Variable::Block(split(address).0);
    let mut used = FxHashSet::default();
    for op in &plan.script.ops {
        match op {
            Op::Call(Step { call, .. }) => {
                used.extend(named(call).map(Variable::Object));
                let pointers = call
                    .params()
                    .filter(|(param, _)| param.kind.form() == cltape_api::Form::Address);
                let addresses = pointers
                    .flat_map(|(_, value)| value.ints().iter().copied().chain([value.int()]));
                used.extend(addresses.map(block));
            }
            Op::Store { to: at, .. } | Op::Check(Check { at, .. }) => {
                _ = used.insert(block(at.address))
            }
            _ => {}
        }
    }
    used
}
