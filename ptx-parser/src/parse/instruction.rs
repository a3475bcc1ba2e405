//! An instruction statement: guard, opcode, modifiers and operands.

use smallvec::SmallVec;

use super::body::BodyParser;
use super::labels::{Role, Site, UNRESOLVED};
use super::lexer::{Kind, Token};
use super::{Parser, arity, modifier};
use crate::error::Result;
use crate::ir::{
    Flag, Guard, Instruction, Mnemonic, Modifier, Opcode, Operand, Register, Span, StateSpace, Statement,
};

type Modifiers = SmallVec<[Modifier; 3]>;

impl<'a> BodyParser<'_, 'a> {
    pub(super) fn guarded_instruction(&mut self) -> Result<Statement> {
        let start = self.parser.tokens.advance().span;
        let negated = self.parser.tokens.eat("!");
        let guard = Guard { register: self.parser.predicate()?, negated };
        let name = self.parser.tokens.identifier("an instruction")?;
        self.instruction(start, Some(guard), name)
    }

    /// Reads all that follows an instruction's name.
    pub(super) fn instruction(
        &mut self,
        start: Span,
        guard: Option<Guard>,
        name: Token<'a>,
    ) -> Result<Statement> {
        if !name.text.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return name.fail(format!("expected an instruction, or a label with its `:`, found {name}"));
        }
        let opcode = Opcode::from_name(name.text);
        let mut modifiers = self.modifiers(opcode)?;
        let mut more = !self.parser.tokens.at(";") && !self.parser.tokens.at("}");
        if !more {
            self.parser.tokens.expect(";")?;
        }
        while more {
            if let Some(register) = self.plain_register(opcode) {
                self.operands.push(Operand::Register(register, None));
            } else {
                let operand = self.operand(opcode)?;
                if matches!(operand, Operand::Address(..)) && self.parser.tokens.eat(".unified") {
                    modifiers.push(Modifier::Flag(Flag::Unified));
                }
                self.operands.push(operand);
            }
            more = self.parser.tokens.list_continues(";")?;
        }
        let mut operands = Vec::with_capacity(self.operands.len());
        operands.append(&mut self.operands);
        let instruction = Instruction {
            guard,
            mnemonic: opcode.map_or_else(|| Mnemonic::Unknown(name.text.into()), Mnemonic::Known),
            modifiers,
            operands,
            location: self.location,
            span: self.parser.tokens.span_from(start),
        };
        arity::check(&instruction)?;
        self.body.instructions.push(instruction);
        Ok(Statement::Instruction(self.body.instructions.len() - 1))
    }

    fn modifiers(&mut self, opcode: Option<Opcode>) -> Result<Modifiers> {
        let parser = &mut *self.parser;
        let mut modifiers = Modifiers::new();
        while let Some(token) = parser.tokens.eat_kind(Kind::Dotted) {
            let word = &token.text[1..];
            let modifier = match parser.modifiers.get(word) {
                Some(known) => known,
                None => parser.modifiers.entry(word).or_insert(modifier::classify(word)),
            };
            let may_have_bank = opcode == Some(Opcode::Ld) && *modifier == Modifier::Space(StateSpace::Const);
            modifiers.push(modifier::for_opcode(modifier.clone(), opcode));
            if may_have_bank {
                modifiers.extend(parser.tokens.bank()?.map(Modifier::Bank));
            }
        }
        Ok(modifiers)
    }

    /// A shortcut for most operands: a register with nothing after it, where no label can stand.
    #[inline]
    fn plain_register(&mut self, opcode: Option<Opcode>) -> Option<Register> {
        let Parser { tokens, names, module, .. } = &mut *self.parser;
        if tokens.current.kind != Kind::Name
            || !matches!(tokens.next_byte(), Some(b',' | b';'))
            || matches!(opcode, Some(Opcode::Bra | Opcode::Brx | Opcode::Call))
        {
            return None;
        }
        let register =
            names.variable(tokens.current.text).filter(|it| module[it.variable].space == StateSpace::Reg)?;
        tokens.advance();
        Some(register)
    }

    fn operand(&mut self, opcode: Option<Opcode>) -> Result<Operand> {
        if let Some(role) = self.label_role(opcode) {
            let name = self.parser.tokens.identifier("a label")?;
            let site =
                Site::Operand { instruction: self.body.instructions.len(), operand: self.operands.len() };
            self.use_label(name.text.into(), name.span, site, role);
            Ok(Operand::Label(UNRESOLVED))
        } else if opcode == Some(Opcode::Call) && self.parser.tokens.at("(") {
            self.parser.argument_list()
        } else {
            self.parser.operand()
        }
    }

    /// What the next operand must name, if it is a label.
    fn label_role(&self, opcode: Option<Opcode>) -> Option<Role> {
        let parser = &*self.parser;
        let token = parser.tokens.current;
        let is_name = || token.kind == Kind::Name;
        match opcode {
            Some(Opcode::Bra) if self.operands.is_empty() => Some(Role::Code),
            Some(Opcode::Brx) if self.operands.len() == 1 => Some(Role::BranchTargets),
            // After the callee stands a label, or else a table of functions.
            Some(Opcode::Call)
                if self.operands.iter().take(2).any(|each| !matches!(each, Operand::List(_))) =>
            {
                let is_label = || parser.names.has_label(token.text) || !parser.is_declared(token);
                (is_name() && is_label()).then_some(Role::Callees)
            }
            None => (is_name() && !parser.is_declared(token)).then_some(Role::Any),
            _ => None,
        }
    }
}
