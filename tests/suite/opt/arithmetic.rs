//! Random integer programs in the shapes that the folder and narrowing have rules for.

use std::fmt::Write;

use fastrand::Rng;

const WIDTHS: [u32; 6] = [8, 16, 32, 32, 64, 64];
const CONSTANTS: [u64; 14] = [0, 1, 1, 2, 3, 4, 4, 8, 12, 255, 0xff00, 1 << 31, u32::MAX as u64, u64::MAX];
const COMPARISONS: [&str; 7] =
    ["IEqual", "INotEqual", "ULessThan", "ULessThanEqual", "UGreaterThan", "UGreaterThanEqual", "SLessThan"];
const WORDS: u32 = 16;
pub(super) const HEADER: &str = r#"spirel 1
capability Shader, Int8, Int16, Int64
entry_point GLCompute, @main, "main", @data
execution_mode @main, LocalSize(1, 1, 1)
type $Data = {[u32, stride 4] #[Offset(0)]} #[Block]
var @data: *StorageBuffer $Data #[Binding(0), DescriptorSet(0)]
"#;

/// A module in the text form that computes on the words of buffer 0.
pub(super) fn program(rng: Rng) -> String {
    let mut writer = Writer { rng, text: String::new(), values: Vec::new(), count: 0 };
    for word in 0..4 {
        let pointer = writer.define("*StorageBuffer u32", format!("AccessChain @data, 0u32, {word}u32"));
        writer.integer(32, format!("Load {pointer}"));
    }
    writer.statements(2, 24);
    format!("{HEADER}fn @main() {{\n{}Return\n}}\n", writer.text)
}

/// Small numbers mixed with those at which 32 bits wrap.
pub(super) fn input(rng: &mut Rng) -> Vec<u32> {
    let word = |_| [rng.u32(..), rng.u32(..9), !rng.u32(..9), (1 << 31) - 2 + rng.u32(..4)][rng.usize(..4)];
    (0..WORDS).map(word).collect()
}

struct Writer {
    rng: Rng,
    text: String,
    /// The integers in scope, with their widths.
    values: Vec<(String, u32)>,
    count: u32,
}

impl Writer {
    fn statements(&mut self, depth: u32, count: u32) {
        for _ in 0..count {
            let width = WIDTHS[self.rng.usize(..WIDTHS.len())];
            match self.rng.u32(..12) {
                0 if depth > 0 => self.branch(depth - 1, width),
                1 if depth > 0 => self.counted_loop(depth - 1),
                2 | 3 => self.store(),
                4 => {
                    let (condition, left, right) =
                        (self.condition(), self.operand(width), self.operand(width));
                    self.integer(width, format!("Select {condition}, {left}, {right}"));
                }
                _ => self.binary(width),
            }
        }
        self.store();
    }

    fn binary(&mut self, width: u32) {
        let free = ["IAdd", "IAdd", "ISub", "IMul", "BitwiseAnd", "BitwiseOr", "BitwiseXor"];
        let shifts = ["ShiftLeftLogical", "ShiftRightLogical", "ShiftRightLogical", "ShiftRightArithmetic"];
        let left = self.value(width);
        let (op, right) = match self.rng.u32(..6) {
            0 | 1 => (self.pick(&shifts), format!("{}u{width}", self.pick(&[1, 2, 2, 8, 16, 32]) % width)),
            2 => (self.pick(&["UDiv", "UMod"]), format!("{}u{width}", self.pick(&[2, 3, 4, 12]))),
            _ => (self.pick(&free), self.operand(width)),
        };
        self.integer(width, format!("{op} {left}, {right}"));
    }

    fn store(&mut self) {
        let (value, word) = (self.value(32), self.rng.u32(..WORDS));
        let pointer = self.define("*StorageBuffer u32", format!("AccessChain @data, 0u32, {word}u32"));
        let old = self.define("u32", format!("Load {pointer}"));
        let sum = self.define("u32", format!("IAdd {old}, {value}"));
        self.line(format!("Store {pointer}, {sum}"));
    }

    fn branch(&mut self, depth: u32, width: u32) {
        let (condition, n, scope) = (self.condition(), self.fresh(), self.values.len());
        self.line(format!("BranchConditional {condition}, ^then{n}, ^else{n} merge ^end{n}"));
        for arm in ["then", "else"] {
            self.line(format!("^{arm}{n}:"));
            if self.rng.bool() {
                self.statements(depth, 3);
            }
            let result = self.operand(width);
            self.line(format!("Branch ^end{n}({result})"));
            self.values.truncate(scope);
        }
        self.line(format!("^end{n}(%{n}: u{width}):"));
        self.values.push((format!("%{n}"), width));
    }

    /// A few iterations from any start, so that the counter may cross 2³².
    fn counted_loop(&mut self, depth: u32) {
        let (start, sum, n) = (self.operand(64), self.operand(64), self.fresh());
        let (trips, step) = (self.rng.u64(1..4), self.pick(&[1, 1, 4, 12, u64::MAX, 4_u64.wrapping_neg()]));
        let start =
            if self.rng.bool() { start } else { format!("{}u64", self.pick(&[0, 12, (1 << 32) - 8_u64])) };
        let limit = self.define("u64", format!("IAdd {start}, {}u64", trips.wrapping_mul(step)));
        self.line(format!("Branch ^head{n}({start}, {sum})"));
        self.line(format!("^head{n}(%i{n}: u64, %sum{n}: u64): loop merge ^end{n} continue ^next{n}"));
        self.line(format!("Branch ^body{n}\n^body{n}:"));
        self.values.extend([(format!("%sum{n}"), 64), (format!("%i{n}"), 64)]);
        self.statements(depth, 4);
        let (sum, test) =
            (self.value(64), if step > 12 || self.rng.bool() { "INotEqual" } else { "ULessThan" });
        self.line(format!("Branch ^next{n}\n^next{n}:"));
        let next = self.integer(64, format!("IAdd %i{n}, {step}u64"));
        let more = self.define("bool", format!("{test} {next}, {limit}"));
        self.line(format!("BranchConditional {more}, ^head{n}({next}, {sum}), ^end{n}\n^end{n}:"));
    }

    fn condition(&mut self) -> String {
        let width = self.pick(&WIDTHS);
        let (op, left, right) = (self.pick(&COMPARISONS), self.value(width), self.operand(width));
        self.define("bool", format!("{op} {left}, {right}"))
    }

    fn operand(&mut self, width: u32) -> String {
        let constant = self.pick(&CONSTANTS) & u64::MAX >> (64 - width);
        if self.rng.bool() { format!("{constant}u{width}") } else { self.value(width) }
    }

    /// Mostly a recent value, so that rules meet the chains that they look for.
    fn value(&mut self, width: u32) -> String {
        let reach = self.pick(&[1, 2, 4, self.values.len()]);
        let (value, found) = self.values[self.values.len() - 1 - self.rng.usize(..reach)].clone();
        let op = self.pick(&["UConvert", "UConvert", "SConvert"]);
        if found == width { value } else { self.integer(width, format!("{op} {value}")) }
    }

    fn integer(&mut self, width: u32, instruction: String) -> String {
        let value = self.define(&format!("u{width}"), instruction);
        self.values.push((value.clone(), width));
        value
    }

    fn define(&mut self, ty: &str, instruction: String) -> String {
        let value = format!("%{}", self.fresh());
        self.line(format!("{value}: {ty} = {instruction}"));
        value
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").expect("a string takes any text");
    }

    fn fresh(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }
}
