//! Random arguments, by kind. Most are plausible, so that calls get past their first check.

use cltape_api::{Call, Callback, Class, Entry, Group, Id, Kind, Pointer, Role, Value, cl, info};
use fastrand::Rng;

pub(crate) const SOURCE: &str = "
    typedef struct { int a; float2 b; } pair;
    kernel void plain(global int *out, local int *shared, int n) {}
    kernel void rich(constant int *table, pair p, read_only image2d_t image, sampler_t sampler) {}
    __attribute__((reqd_work_group_size(4, 1, 1))) kernel void fixed() {}";

const TEXTS: [&str; 8] =
    ["plain", "rich", "fixed", "", "-cl-kernel-arg-info", "-create-library", "-cl-std=CL3.0", "-D"];
const SIZES: [u64; 12] = [0, 0, 0, 1, 1, 4, 4, 8, 8, 16, 128, 1024];
const EXTREMES: [u64; 7] = [3, 4097, u32::MAX as u64, 1 << 32, 1 << 63, u64::MAX - 3, u64::MAX];

/// All that the application has been given, whether or not it is still valid.
#[derive(Default)]
pub(crate) struct Known {
    pub(crate) ids: Vec<Id>,
    pub(crate) pointers: Vec<Pointer>,
    pub(crate) binaries: Vec<cltape_api::Bytes>,
}

pub(crate) struct Arguments<'a> {
    pub(crate) rng: Rng,
    pub(crate) known: &'a Known,
}

impl Arguments<'_> {
    pub(crate) fn call(&mut self, entry: Entry) -> Call {
        let mut call = Call::new(entry, []);
        for (position, param) in entry.row().params.iter().enumerate() {
            if param.kind.is_scalar() || !self.rarely() {
                call.values[position] = self.value(param.kind, &call);
            }
        }
        // As at the C boundary, data is as long as its length says.
        for (position, param) in entry.row().params.iter().enumerate() {
            if let (Kind::Data(length) | Kind::Argument(length), Value::Bytes(_)) =
                (param.kind, &call.values[position])
            {
                call.values[position] = match call.values[usize::from(length)].int() {
                    length @ ..=4097 => Value::from_bytes(&vec![self.rng.u8(..2); length as usize]),
                    _ => Value::Address(self.pointer()),
                };
            }
        }
        call
    }

    fn rarely(&mut self) -> bool {
        self.rng.u8(..16) == 0
    }

    fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from[self.rng.usize(..from.len())].clone()
    }

    fn size(&mut self) -> u64 {
        if self.rarely() { self.pick(&EXTREMES) } else { self.pick(&SIZES) }
    }

    fn sizes(&mut self, count: u64) -> Value {
        let least = self.rng.u64(..2);
        Value::Ints(
            (0..count)
                .map(|_| if self.rng.bool() { least } else { self.size().max(least) })
                .collect(),
        )
    }

    fn symbol(&mut self, group: Group) -> u64 {
        let symbols: Vec<_> = group.symbols().map(|(_, value)| value).take(20).collect();
        if self.rarely() { self.rng.u32(..).into() } else { self.pick(&symbols) }
    }

    fn pointer(&mut self) -> Pointer {
        let offset = if self.rng.bool() { 0 } else { self.size() };
        let pointer = self.pick(&self.known.pointers).offset(offset);
        if pointer.is_null() { 1.into() } else { pointer }
    }

    fn id(&mut self, class: Class) -> Id {
        let fitting: Vec<_> = self.known.ids.iter().copied().filter(|id| id.is(class)).collect();
        match self.rng.u8(..32) {
            0 => self.pick(&self.known.ids),
            2.. if !fitting.is_empty() => self.pick(&fitting),
            _ => Id::new(self.pick(&Class::ALL), self.rng.u32(..300)),
        }
    }

    fn text(&mut self) -> cltape_api::Bytes {
        self.pick(&TEXTS).as_bytes().into()
    }

    fn properties(&mut self) -> Value {
        let pair = |this: &mut Self| {
            let name = this.symbol(Group::PropertyName);
            let is_platform = name == cl::CL_CONTEXT_PLATFORM as u64;
            [name, if is_platform { this.id(Class::Platform).to_int() } else { this.size() }]
        };
        Value::Ints((0..self.rng.u8(..3)).flat_map(|_| pair(self)).chain([0]).collect())
    }

    fn descriptor(&mut self) -> Value {
        let mut fields = [0; 10];
        fields[0] = self.symbol(Group::MemType);
        let given = if self.rng.bool() { 5 } else { 7 };
        fields[1..given].fill_with(|| self.size().max(1));
        fields[9] = if self.rng.u8(..4) == 0 { self.id(Class::Mem).to_int() } else { 0 };
        Value::Ints(fields[..].into())
    }

    fn value(&mut self, kind: Kind, call: &Call) -> Value {
        let count = |position: u8| call.values[usize::from(position)].int();
        match kind {
            Kind::Handle(class) => Value::Id(self.id(class)),
            Kind::Uint | Kind::Int => Value::Int(
                if self.rarely() { self.size() as u32 } else { self.rng.u32(..4) }.into(),
            ),
            Kind::Count => Value::Int(self.pick(&[0, 0, 0, 1, 1, 1, 2])),
            Kind::Bool | Kind::Blocking => Value::Int(self.rng.u64(..2)),
            Kind::Size | Kind::Length | Kind::Entries | Kind::Capacity => Value::Int(self.size()),
            Kind::Status => Value::Int(self.rng.i64(-2..4) as u64),
            Kind::Symbol(group) => Value::Int(self.symbol(group)),
            Kind::Flags(_) if self.rng.bool() => Value::Int(0),
            Kind::Flags(group) => {
                Value::Int((0..self.rng.u8(1..3)).fold(0, |flags, _| flags | self.symbol(group)))
            }
            Kind::Query => {
                let fits =
                    |query: &&info::Query| call.row().like.unwrap_or(call.entry) == query.entry;
                let names: Vec<_> =
                    info::QUERIES.iter().filter(fits).map(|query| query.value).chain([0]).collect();
                Value::Int(self.pick(&names).into())
            }
            Kind::Handles(_, of) | Kind::WaitList(of) | Kind::SyncPoints(of) | Kind::Texts(of)
                if count(of) == 0 =>
            {
                Value::Null
            }
            Kind::Handles(class, of) => {
                Value::Ids((0..count(of)).map(|_| self.id(class)).collect())
            }
            Kind::WaitList(of) => {
                Value::Ids((0..count(of)).map(|_| self.id(Class::Event)).collect())
            }
            Kind::Sizes(of) if count(of) > 3 => Value::Address(self.pointer()),
            Kind::Sizes(of) | Kind::SyncPoints(of) | Kind::Lengths(of) => self.sizes(count(of)),
            Kind::Triple | Kind::Words(_) => self.sizes(3),
            Kind::Region(_) => self.sizes(2),
            Kind::Addresses(of) => Value::pointers((0..count(of)).map(|_| self.pointer())),
            Kind::ExecInfo(..) => Value::pointers([self.pointer()]),
            Kind::Properties(_) => self.properties(),
            Kind::Format if self.rng.bool() => {
                Value::Ints([cl::CL_RGBA, cl::CL_FLOAT].map(u64::from)[..].into())
            }
            Kind::Format => Value::Ints(
                [self.symbol(Group::ChannelOrder), self.symbol(Group::ChannelType)][..].into(),
            ),
            Kind::Descriptor => self.descriptor(),
            Kind::Text | Kind::Options => Value::Bytes(self.text()),
            Kind::Texts(of) => Value::Blobs((0..count(of)).map(|_| Some(self.text())).collect()),
            Kind::Sources(of, _) => {
                let end =
                    if self.rng.bool() { SOURCE.len() } else { self.rng.usize(..SOURCE.len()) };
                Value::Blobs(vec![
                    (!self.rarely()).then(|| SOURCE.as_bytes()[..end].into());
                    count(of) as usize
                ])
            }
            Kind::Binaries(of, _) => {
                let mut binary = self.pick(&self.known.binaries).to_vec();
                if let Some(byte) = binary.get_mut(self.rng.usize(..1000)) {
                    *byte = self.rng.u8(..);
                }
                Value::Blobs(vec![Some(binary[..].into()); count(of) as usize])
            }
            Kind::Argument(size) if count(size) == 8 => {
                let class = self.pick(&[Class::Mem, Class::Mem, Class::Sampler]);
                Value::Id(self.id(class))
            }
            Kind::Data(_) | Kind::Argument(_) => Value::from_bytes(&[]),
            Kind::FillColor => Value::from_bytes(&self.rng.u128(..).to_ne_bytes()),
            Kind::HostPtr if call.row().role == Role::Create && self.rng.bool() => Value::Null,
            Kind::HostPtr | Kind::SvmPtr => Value::Address(self.pointer()),
            Kind::Opaque => Value::Null,
            Kind::Callback(..) => Value::Callback(Callback::new(|_| {})),
            _ => Value::Present,
        }
    }
}
