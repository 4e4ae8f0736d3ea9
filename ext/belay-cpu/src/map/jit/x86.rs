//! Encodes the x86-64 instructions that kernels use.

pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RSI: u8 = 6;
pub const RDI: u8 = 7;

/// `base + index × scale + offset`, with the scale as its logarithm.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: u8,
    pub index: Option<(u8, u8)>,
    pub offset: i32,
}

/// The one operand of an instruction that may be in memory.
#[derive(Clone, Copy)]
pub enum Rm {
    Register(u8),
    Memory(Address),
}

pub fn at(base: u8, offset: usize) -> Rm {
    Rm::Memory(Address { base, index: None, offset: offset as i32 })
}

/// Where a vector instruction's result and operands go in its encoding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// The last operand may be in memory.
    Plain,
    Commutative,
    /// The third operand is a register that the immediate names.
    Blend,
    /// The result is the operand that could be in memory.
    Extract,
    /// With this extension of the opcode.
    Shift(u8),
}

/// A VEX-encoded instruction, less its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Opcode {
    map: u8,
    /// The W, L and pp fields.
    flags: u8,
    byte: u8,
    immediate: Option<u8>,
    pub form: Form,
}

impl Opcode {
    /// `code` is as Intel's manual writes it, such as `0x66_0f_38_18`.
    const fn new(code: u32, form: Form) -> Self {
        let (map, prefix) = match code >> 8 & 0xffff {
            0x0f38 => (2, code >> 24),
            0x0f3a => (3, code >> 24),
            _ => (1, code >> 16),
        };
        let pp = match prefix {
            0x66 => 1,
            0xf3 => 2,
            _ => 0,
        };
        Self { map, flags: 4 | pp, byte: code as u8, immediate: None, form }
    }

    /// The form for 128 bits.
    pub const fn xmm(self) -> Self {
        Self { flags: self.flags & !4, ..self }
    }

    const fn w1(self) -> Self {
        Self { flags: self.flags | 0x80, ..self }
    }

    pub const fn with(self, immediate: u8) -> Self {
        Self { immediate: Some(immediate), ..self }
    }
}

const fn plain(code: u32) -> Opcode {
    Opcode::new(code, Form::Plain)
}

/// The forms for lanes of 32 and of 64 bits.
pub type ByWidth = [Opcode; 2];

const fn both(narrow: u32, wide: u32, form: Form) -> ByWidth {
    [Opcode::new(narrow, form), Opcode::new(wide, form)]
}

const fn packed(byte: u32, form: Form) -> ByWidth {
    both(0x0f_00 | byte, 0x66_0f_00 | byte, form)
}

pub const ADD: ByWidth = packed(0x58, Form::Commutative);
pub const SUB: ByWidth = packed(0x5c, Form::Plain);
pub const MUL: ByWidth = packed(0x59, Form::Commutative);
pub const DIV: ByWidth = packed(0x5e, Form::Plain);
pub const MIN: ByWidth = packed(0x5d, Form::Plain);
pub const MAX: ByWidth = packed(0x5f, Form::Plain);
pub const SQRT: ByWidth = packed(0x51, Form::Plain);
pub const AND: ByWidth = packed(0x54, Form::Commutative);
pub const OR: ByWidth = packed(0x56, Form::Commutative);
pub const XOR: ByWidth = packed(0x57, Form::Commutative);
pub const UNPACK_LOW: ByWidth = packed(0x14, Form::Plain);
pub const UNPACK_HIGH: ByWidth = packed(0x15, Form::Plain);
pub const CMP: ByWidth = packed(0xc2, Form::Plain);
pub const ROUND: ByWidth = both(0x66_0f_3a_08, 0x66_0f_3a_09, Form::Plain);
pub const BLENDV: ByWidth = both(0x66_0f_3a_4a, 0x66_0f_3a_4b, Form::Blend);
pub const PADD: ByWidth = both(0x66_0f_fe, 0x66_0f_d4, Form::Commutative);
pub const PSUB: ByWidth = both(0x66_0f_fa, 0x66_0f_fb, Form::Plain);
pub const PCMPEQ: ByWidth = both(0x66_0f_76, 0x66_0f_38_29, Form::Commutative);
pub const PSLL: ByWidth = both(0x66_0f_72, 0x66_0f_73, Form::Shift(6));
pub const PSRL: ByWidth = both(0x66_0f_72, 0x66_0f_73, Form::Shift(2));
pub const FMADD132: ByWidth = [plain(0x66_0f_38_98), plain(0x66_0f_38_98).w1()];
pub const FMADD213: ByWidth = [plain(0x66_0f_38_a8), plain(0x66_0f_38_a8).w1()];
pub const FMADD231: ByWidth = [plain(0x66_0f_38_b8), plain(0x66_0f_38_b8).w1()];
pub const TESTPS: Opcode = plain(0x66_0f_38_0e);

pub const LOAD: Opcode = plain(0x0f_10);
pub const STORE: Opcode = plain(0x0f_11);
pub const STORE_PAST_CACHE: Opcode = plain(0x0f_2b);
pub const LOAD_64: Opcode = plain(0xf3_0f_7e).xmm();
pub const STORE_64: Opcode = plain(0x66_0f_d6).xmm();
pub const MASKED_LOAD: Opcode = plain(0x66_0f_38_2c);
/// These three are by the logarithm of an element's size.
pub const BROADCAST: [Opcode; 4] =
    [plain(0x66_0f_38_78), plain(0x66_0f_38_79), plain(0x66_0f_38_18), plain(0x66_0f_38_19)];
pub const INSERT: [Opcode; 4] =
    [plain(0x66_0f_3a_20), plain(0x66_0f_c4), plain(0x66_0f_3a_21), plain(0x66_0f_3a_22).w1()];
pub const EXTRACT: [Opcode; 4] =
    [plain(0x66_0f_3a_14), plain(0x66_0f_3a_15), plain(0x66_0f_3a_16), plain(0x66_0f_3a_16).w1()];

pub const UPPER_HALF: Opcode = Opcode::new(0x66_0f_3a_19, Form::Extract).with(1);
pub const JOIN_HALVES: Opcode = plain(0x66_0f_3a_18).with(1);
pub const SHUFPS: Opcode = plain(0x0f_c6);
pub const PERMPD: Opcode = plain(0x66_0f_3a_01).w1();
pub const CVTPS2PD: Opcode = plain(0x0f_5a);
pub const CVTPD2PS: Opcode = plain(0x66_0f_5a);
pub const CVTDQ2PS: Opcode = plain(0x0f_5b);
pub const CVTDQ2PD: Opcode = plain(0xf3_0f_e6);
pub const CVTTPS2DQ: Opcode = plain(0xf3_0f_5b);
pub const CVTPH2PS: Opcode = plain(0x66_0f_38_13);
pub const CVTPS2PH: Opcode = Opcode::new(0x66_0f_3a_1d, Form::Extract).with(0);
pub const PMOVSXBD: Opcode = plain(0x66_0f_38_21);
pub const PMOVSXWD: Opcode = plain(0x66_0f_38_23);
pub const PMOVSXDQ: Opcode = plain(0x66_0f_38_25);
pub const PMOVZXBD: Opcode = plain(0x66_0f_38_31);
pub const PMOVZXWD: Opcode = plain(0x66_0f_38_33);
pub const PACKUSDW: Opcode = plain(0x66_0f_38_2b).xmm();
pub const PACKUSWB: Opcode = plain(0x66_0f_67).xmm();

/// An instruction on 64-bit integers, named with its result first.
#[derive(Clone, Copy)]
pub enum Integer {
    AddToRm = 0x01,
    Add = 0x03,
    Xor = 0x33,
    Compare = 0x3b,
    Test = 0x85,
    Store = 0x89,
    Load = 0x8b,
    LoadAddress = 0x8d,
}

/// One whose second operand is a constant.
#[derive(Clone, Copy)]
pub enum Immediate {
    Add,
    Subtract,
    Compare,
    Set,
    /// The product goes to this register.
    Multiply(u8),
}

#[derive(Clone, Copy)]
pub enum Condition {
    Below = 2,
    AtLeast = 3,
    NonZero = 5,
    AtMost = 6,
}

#[derive(Clone, Copy)]
pub struct Label(usize);

#[derive(Default)]
pub struct Assembler {
    code: Vec<u8>,
    labels: Vec<Option<usize>>,
    /// Where each jump ends, and where it leads.
    jumps: Vec<(usize, Label)>,
}

impl Assembler {
    /// `other` is the register in the `vvvv` field, and 0 if there is none.
    pub fn vector(&mut self, opcode: Opcode, register: u8, other: u8, rm: Rm) {
        let extensions = !extensions(register, rm) << 5;
        self.code.extend([0xc4, extensions | opcode.map, opcode.flags | (!other & 15) << 3, opcode.byte]);
        self.operands(register, rm);
        self.code.extend(opcode.immediate);
    }

    pub fn integer(&mut self, instruction: Integer, register: u8, rm: Rm) {
        self.wide(instruction as u8, register, rm);
    }

    pub fn immediate(&mut self, instruction: Immediate, rm: Rm, value: i32) {
        match instruction {
            Immediate::Add => self.wide(0x81, 0, rm),
            Immediate::Subtract => self.wide(0x81, 5, rm),
            Immediate::Compare => self.wide(0x81, 7, rm),
            Immediate::Set => self.wide(0xc7, 0, rm),
            Immediate::Multiply(result) => self.wide(0x69, result, rm),
        }
        self.code.extend(value.to_le_bytes());
    }

    fn wide(&mut self, byte: u8, register: u8, rm: Rm) {
        self.code.extend([0x48 | extensions(register, rm), byte]);
        self.operands(register, rm);
    }

    fn operands(&mut self, register: u8, rm: Rm) {
        let register = (register & 7) << 3;
        match rm {
            Rm::Register(other) => self.code.push(0xc0 | register | other & 7),
            Rm::Memory(Address { base, index, offset }) => {
                let (index, scale) = index.unwrap_or((4, 0));
                let (mode, length) = if i8::try_from(offset).is_ok() { (0x44, 1) } else { (0x84, 4) };
                self.code.extend([mode | register, scale << 6 | (index & 7) << 3 | base & 7]);
                self.code.extend(&offset.to_le_bytes()[..length]);
            }
        }
    }

    pub fn prefetch(&mut self, rm: Rm) {
        self.code.extend([0x40 | extensions(0, rm), 0x0f, 0x18]);
        self.operands(1, rm);
    }

    /// Moves bits 6 and 7 of `rax` to 14 and 15, and those between down by two.
    pub fn rotate_line_bits(&mut self) {
        // rol al, 2; ror ax, 2
        self.code.extend([0xc0, 0xc0, 2, 0x66, 0xc1, 0xc8, 2]);
    }

    pub fn push(&mut self, register: u8) {
        self.code.extend([0x40 | register >> 3, 0x50 | register & 7]);
    }

    pub fn pop(&mut self, register: u8) {
        self.code.extend([0x40 | register >> 3, 0x58 | register & 7]);
    }

    pub fn zero_upper_halves(&mut self) {
        self.code.extend([0xc5, 0xf8, 0x77]);
    }

    pub fn ret(&mut self) {
        self.code.push(0xc3);
    }

    /// Goes through `rax`.
    pub fn call_address(&mut self, address: usize) {
        self.code.extend([0x48, 0xb8].into_iter().chain((address as u64).to_le_bytes()).chain([0xff, 0xd0]));
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() - 1)
    }

    pub fn bind(&mut self, label: Label) {
        self.labels[label.0] = Some(self.code.len());
    }

    pub fn here(&mut self) -> Label {
        self.labels.push(Some(self.code.len()));
        Label(self.labels.len() - 1)
    }

    pub fn jump_if(&mut self, condition: Condition, target: Label) {
        self.branch(&[0x0f, 0x80 | condition as u8], target);
    }

    pub fn jump(&mut self, target: Label) {
        self.branch(&[0xe9], target);
    }

    pub fn call(&mut self, target: Label) {
        self.branch(&[0xe8], target);
    }

    fn branch(&mut self, opcode: &[u8], target: Label) {
        self.code.extend(opcode.iter().chain(&[0; 4]));
        self.jumps.push((self.code.len(), target));
    }

    pub fn finish(mut self) -> Vec<u8> {
        for (end, label) in self.jumps {
            let distance = self.labels[label.0].expect("each label is bound") as i32 - end as i32;
            self.code[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        }
        self.code
    }
}

/// The R, X and B bits: the fourth of each register's number.
fn extensions(register: u8, rm: Rm) -> u8 {
    let (index, base) = match rm {
        Rm::Register(other) => (0, other),
        Rm::Memory(address) => (address.index.map_or(0, |(index, _)| index), address.base),
    };
    (register >> 3) << 2 | (index >> 3) << 1 | base >> 3
}
