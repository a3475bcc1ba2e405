//! Labels. A use means the label of the innermost scope that defines the name, before or after the use, so
//! uses wait until a scope closes.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use super::body::{BodyParser, OpenScope};
use super::lexer::Token;
use super::names::did_you_mean;
use crate::error::{ParseError, Result};
use crate::ir::{Label, LabelId, LabelTarget, Operand, Span, Statement, Tuning};
use crate::limits;

/// Stands for a label until its use is resolved.
pub(super) const UNRESOLVED: LabelId = LabelId(u32::MAX);

/// The unresolved uses of each name, in the order of the text.
pub(super) type LabelUses<'a> = FxHashMap<Cow<'a, str>, SmallVec<[LabelUse; 1]>>;

pub(super) struct LabelUse {
    span: Span,
    site: Site,
    role: Role,
}

/// Where the resolved label goes.
#[derive(Clone, Copy)]
pub(super) enum Site {
    Operand { instruction: usize, operand: usize },
    BranchTarget { list: usize, entry: usize },
}

/// What a use needs its label to name.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Code,
    BranchTargets,
    Callees,
    Any,
}

impl Role {
    /// What `target` should have been, if it won't do.
    fn unmet_by(self, target: &LabelTarget) -> Option<&'static str> {
        match (self, target) {
            (Self::Any, _)
            | (Self::Code, LabelTarget::Instruction(_))
            | (Self::BranchTargets, LabelTarget::BranchTargets(_))
            | (Self::Callees, LabelTarget::CallTargets(_) | LabelTarget::CallPrototype { .. }) => None,
            (Self::Code, _) => Some("an instruction"),
            (Self::BranchTargets, _) => Some("a `.branchtargets` list"),
            (Self::Callees, _) => Some("a `.callprototype` or a `.calltargets` list"),
        }
    }
}

impl Parser<'_> {
    /// Many instructions may share one long list, and so make a graph far larger than their text.
    fn count_branch_targets(&mut self, count: usize, span: Span) -> Result<()> {
        self.branch_targets += count;
        if self.branch_targets > limits::BRANCH_TARGETS {
            let limit = limits::BRANCH_TARGETS;
            let message =
                format!("the module's `brx.idx` instructions have more than the limit of {limit} targets");
            return Err(ParseError::new(span, message));
        }
        Ok(())
    }
}

impl<'a> BodyParser<'_, 'a> {
    /// Defines a label, whose colon has been read.
    pub(super) fn label(&mut self, name: Token<'a>) -> Result<Statement> {
        if self.parser.names.has_label_here(name.text) {
            return name.fail(format!("the label {name} is already defined in this scope"));
        }
        let mut tuning = None;
        let target = if self.parser.tokens.eat(".branchtargets") {
            self.branch_targets()?
        } else if self.parser.tokens.eat(".calltargets") {
            self.call_targets()?
        } else if self.parser.tokens.eat(".callprototype") {
            let prototype = self.call_prototype()?;
            tuning = Some(self.parser.tokens.tuning(false)?).filter(|tuning| *tuning != Tuning::default());
            self.parser.tokens.expect(";")?;
            prototype
        } else {
            LabelTarget::Instruction(self.body.instructions.len())
        };
        let id = LabelId(self.body.labels.len() as u32);
        self.body.labels.push(Label { name: name.text.to_owned(), target, tuning: tuning.map(Box::new) });
        self.parser.names.bind_label(name.text, id);
        if let Some(scope) = self.scopes.last_mut() {
            scope.labels.push(id);
        }
        Ok(Statement::Label(id))
    }

    fn branch_targets(&mut self) -> Result<LabelTarget> {
        let list = self.body.labels.len();
        let mut entries = 0;
        loop {
            let name = self.parser.tokens.identifier("a label")?;
            let names: Vec<Cow<'a, str>> = match self.parser.tokens.run_length()? {
                Some(0) => return self.parser.tokens.fail_from(name.span, "this names no label"),
                Some(count) => self.parser.expand(name, count)?.map(Cow::Owned).collect(),
                None => vec![name.text.into()],
            };
            for each in names {
                self.use_label(each, name.span, Site::BranchTarget { list, entry: entries }, Role::Code);
                entries += 1;
            }
            if !self.parser.tokens.list_continues(";")? {
                return Ok(LabelTarget::BranchTargets(vec![UNRESOLVED; entries]));
            }
        }
    }

    fn call_targets(&mut self) -> Result<LabelTarget> {
        let mut functions = vec![self.parser.function_name()?];
        while self.parser.tokens.list_continues(";")? {
            functions.push(self.parser.function_name()?);
        }
        Ok(LabelTarget::CallTargets(functions))
    }

    fn call_prototype(&mut self) -> Result<LabelTarget> {
        let results = self.parser.parameter_list()?;
        self.parser.tokens.expect("_")?;
        let parameters = self.parser.parameter_list()?;
        Ok(LabelTarget::CallPrototype {
            results: self.parser.add_parameters(results, self.function),
            parameters: self.parser.add_parameters(parameters, self.function),
        })
    }

    pub(super) fn use_label(&mut self, name: Cow<'a, str>, span: Span, site: Site, role: Role) {
        self.label_uses.entry(name).or_default().push(LabelUse { span, site, role });
    }

    /// Gives the labels of a scope that has just closed to their uses inside it.
    pub(super) fn resolve_labels(&mut self, scope: &OpenScope) -> Result<()> {
        for &id in &scope.labels {
            let label = &self.body.labels[id.0 as usize];
            let Some(uses) = self.label_uses.get_mut(label.name.as_str()) else { continue };
            let outside = uses.partition_point(|each| each.span.start < scope.brace.start);
            for LabelUse { span, site, role } in uses.drain(outside..) {
                let Label { name, target, .. } = &self.body.labels[id.0 as usize];
                if let Some(expected) = role.unmet_by(target) {
                    return Err(ParseError::new(span, format!("`{name}` must be the label of {expected}")));
                }
                if let (Role::BranchTargets, LabelTarget::BranchTargets(targets)) = (role, target) {
                    self.parser.count_branch_targets(targets.len(), span)?;
                }
                match site {
                    Site::Operand { instruction, operand } => {
                        self.body.instructions[instruction].operands[operand] = Operand::Label(id);
                    }
                    Site::BranchTarget { list, entry } => {
                        if let LabelTarget::BranchTargets(targets) = &mut self.body.labels[list].target {
                            targets[entry] = id;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn check_labels_are_defined(&self) -> Result<()> {
        let first_uses = self.label_uses.iter().filter_map(|(name, uses)| Some((name, uses.first()?)));
        let Some((name, first)) = first_uses.min_by_key(|&(name, first)| (first.span.start, name)) else {
            return Ok(());
        };
        let labels = || self.body.labels.iter().map(|label| label.name.as_str());
        let message = match first.role {
            _ if labels().any(|label| label == name) => {
                format!("the label `{name}` is in a scope that can't be seen from here")
            }
            Role::Code | Role::BranchTargets => {
                format!("the label `{name}` isn't defined{}", did_you_mean(name, labels()))
            }
            Role::Callees | Role::Any => format!("`{name}` isn't declared{}", did_you_mean(name, labels())),
        };
        Err(ParseError::new(first.span, message))
    }
}
