//! The statements of a function.

use std::fmt::{self, Formatter};

use super::commas;
use super::module::{write_directive, write_tuning};
use crate::ir::{Body, Label, LabelTarget, Module, Statement};

/// Deeper scopes are indented no further, so that the text grows only in step with the module.
const DEEPEST_INDENT: usize = 8;

impl Module {
    pub(super) fn write_body(&self, f: &mut Formatter<'_>, body: &Body) -> fmt::Result {
        f.write_str("\n{\n")?;
        let mut depth: usize = 1;
        for statement in &body.statements {
            depth = depth.saturating_sub(usize::from(matches!(statement, Statement::CloseScope)));
            let indent = depth.saturating_sub(usize::from(matches!(statement, Statement::Label(_))));
            (0..indent.min(DEEPEST_INDENT)).try_for_each(|_| f.write_str("    "))?;
            self.write_statement(f, body, statement)?;
            f.write_str("\n")?;
            depth += usize::from(matches!(statement, Statement::OpenScope));
        }
        f.write_str("}")
    }

    fn write_statement(&self, f: &mut Formatter<'_>, body: &Body, statement: &Statement) -> fmt::Result {
        match statement {
            Statement::Instruction(index) => {
                write!(f, "{};", self.display_instruction(body, &body.instructions[*index]))
            }
            Statement::Label(id) => self.write_label(f, body, &body.labels[id.0 as usize]),
            Statement::Variable(id) => write!(f, "{};", self.variable_definition(&self[*id])),
            Statement::Declaration(id) => self.write_declaration(f, &self[*id]),
            Statement::Location(id) => super::debug::write_location(f, body, &body.locations[id.0 as usize]),
            Statement::Alias(id) => self.write_alias(f, *id),
            Statement::OpenScope => f.write_str("{"),
            Statement::CloseScope => f.write_str("}"),
            Statement::Directive(directive) => write_directive(f, directive),
        }
    }

    fn write_label(&self, f: &mut Formatter<'_>, body: &Body, label: &Label) -> fmt::Result {
        write!(f, "{}:", label.name)?;
        match &label.target {
            LabelTarget::Instruction(_) => Ok(()),
            LabelTarget::BranchTargets(labels) => {
                write!(
                    f,
                    " .branchtargets {};",
                    commas(labels.iter().map(|id| &body.labels[id.0 as usize].name))
                )
            }
            LabelTarget::CallTargets(functions) => {
                write!(f, " .calltargets {};", commas(functions.iter().map(|&id| &self[id].name)))
            }
            LabelTarget::CallPrototype { results, parameters } => {
                f.write_str(" .callprototype ")?;
                if !results.is_empty() {
                    write!(f, "({}) ", self.parameters(results))?;
                }
                write!(f, "_ ({})", self.parameters(parameters))?;
                label.tuning.iter().try_for_each(|tuning| write_tuning(f, tuning, " "))?;
                f.write_str(";")
            }
        }
    }
}
