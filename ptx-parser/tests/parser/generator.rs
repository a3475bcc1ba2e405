//! Random valid modules, whose few names hide one another often.

use fastrand::Rng;

use crate::with_header;

pub(crate) fn module(seed: u64) -> String {
    let mut generator = Generator { rng: Rng::with_seed(seed), labels: Vec::new() };
    let mut text = String::from(".global .u32 g[8]; .func (.reg .b32 a) f(.reg .b32 b);\n");
    for index in 0..generator.rng.usize(1..4) {
        text += &generator.array(index);
        text += &format!(".entry k{index}(.param .u64 x) {{ .reg .b32 r<6>; .reg .pred p; {{");
        text += &(generator.scope(0) + "} }\n");
    }
    with_header(&(text + ".func (.reg .b32 c) f(.reg .b32 d) { mov.b32 c, d; }"))
}

struct Generator {
    rng: Rng,
    /// The label of each open scope.
    labels: Vec<&'static str>,
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn list(&mut self, count: usize, mut item: impl FnMut(&mut Self) -> String) -> String {
        (0..count).map(|_| item(self)).collect::<Vec<_>>().join(",")
    }

    fn array(&mut self, index: usize) -> String {
        let lengths: Vec<usize> = (0..self.rng.usize(..4)).map(|_| self.rng.usize(1..4)).collect();
        let sizes: String = lengths.iter().map(|length| format!("[{length}]")).collect();
        format!(".global .b64 v{index}{sizes} = {};\n", self.initialiser(&lengths))
    }

    fn initialiser(&mut self, lengths: &[usize]) -> String {
        let Some((&length, inner)) = lengths.split_first() else {
            return match self.rng.u8(..5) {
                0 => format!("{}+{}", self.pick(&["g", "f", "generic(g)"]), self.integer(2)),
                1 => format!("0xff00(g+{})", self.integer(2)),
                2 => self.float(),
                _ => self.integer(3),
            };
        };
        let count = self.rng.usize(..=length);
        format!("{{{}}}", self.list(count, |this| this.initialiser(inner)))
    }

    fn integer(&mut self, depth: usize) -> String {
        match self.rng.u8(..if depth == 0 { 2 } else { 5 }) {
            0 => self.rng.u8(..9).to_string(),
            1 => format!("{:#x}{}", self.rng.u64(..) >> self.rng.u8(..64), self.pick(&["", "U"])),
            2 => format!("{}({})", self.pick(&["-", "~", "!", "(.s64)"]), self.integer(depth - 1)),
            3 => format!("({}) {} ({}|1)", self.integer(depth - 1), self.pick(&["/", "%"]), self.integer(0)),
            _ => {
                let operator = self.pick(&["+", "-", "*", "<<", ">>", "<", "==", "&", "^", "||", "?1:"]);
                format!("({} {operator} {})", self.integer(depth - 1), self.integer(depth - 1))
            }
        }
    }

    fn float(&mut self) -> String {
        match self.rng.u8(..3) {
            0 => format!("0f{:08x}", self.rng.u32(..)),
            1 => format!("0d{:016x}", self.rng.u64(..)),
            _ => format!("-{:e}", self.rng.f64() * 1e9),
        }
    }

    fn scope(&mut self, depth: usize) -> String {
        let label = self.pick(&["A", "B", "C"]);
        self.labels.push(label);
        let mut statements: Vec<String> = (0..self.rng.usize(..8)).map(|_| self.statement(depth)).collect();
        self.labels.pop();
        let declaration = self.pick(&["", ".reg .b32 r<3>;", ".reg .b32 r1, r4;", ".local .b8 g[4];"]);
        for extra in [format!("{label}:"), declaration.to_owned()] {
            statements.insert(self.rng.usize(..=statements.len()), extra);
        }
        statements.join(self.pick(&[" ", "\n", "\r\n\t", " /* } */ ", " // {\n"]))
    }

    fn statement(&mut self, depth: usize) -> String {
        let guard = self.pick(&["", "", "@p ", "@!p "]);
        match self.rng.u8(..8) {
            0 | 1 if depth < 4 => format!("{{{}}}", self.scope(depth + 1)),
            2 => format!("{guard}bra {};", self.labels[self.rng.usize(..self.labels.len())]),
            3 => format!(".loc 1 {} 0", self.rng.u8(..3)),
            4 => {
                format!(".loc 1 {} 0, function_name s, inlined_at 1 {} 0", self.rng.u8(..3), self.rng.u8(..3))
            }
            5 => format!("{guard}call (r1), f, ({});", self.scalar()),
            _ => {
                let (name, count) = [("add.u32", 3), ("ld.v2.L2::64B", 2), ("tex.2d", 4), ("new.m8n8", 1)]
                    [self.rng.usize(..4)];
                format!("{guard}{name} {};", self.list(count, Self::operand))
            }
        }
    }

    fn operand(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => format!("[{}+{}]", self.pick(&["r1", "r4", "g", "x", "1"]), self.integer(2)),
            1 => format!("g[{}{}]", self.pick(&["", "r2+"]), self.integer(2)),
            2 => format!("{{{}}}{}", self.list(2, Self::scalar), self.pick(&["", "|p", "|_"])),
            3 => format!("[r0, {{{}}}]", self.list(2, Self::scalar)),
            _ => self.scalar(),
        }
    }

    fn scalar(&mut self) -> String {
        match self.rng.u8(..6) {
            0 => self.integer(3),
            1 => self.float(),
            2 => {
                self.pick(&["_", "!p", "-r1.h1", "r2.b3210", "r3+4", "g+4", "f", "%tid.y", "%pm3"]).to_owned()
            }
            _ => format!("r{}", self.rng.u8(..6)),
        }
    }
}
