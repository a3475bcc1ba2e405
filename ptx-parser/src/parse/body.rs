//! The statements between a function's braces.

use rustc_hash::FxHashMap;

use super::Parser;
use super::debug::Inlining;
use super::labels::LabelUses;
use super::lexer::Kind;
use crate::error::{ParseError, Result};
use crate::ir::{
    Body, FunctionId, LabelId, Linkage, Location, LocationId, Operand, SourcePosition, Span, StateSpace,
    Statement,
};
use crate::limits;

pub(super) struct BodyParser<'p, 'a> {
    pub(super) parser: &'p mut Parser<'a>,
    pub(super) function: FunctionId,
    pub(super) body: Body,
    /// The body itself, then each open scope inside it.
    pub(super) scopes: Vec<OpenScope>,
    pub(super) label_uses: LabelUses<'a>,
    /// The `.loc` in force.
    pub(super) location: Option<LocationId>,
    /// The latest `.loc` for each position, which is the one that `inlined_at` means.
    locations: FxHashMap<SourcePosition, LocationId>,
    /// Gathers an instruction's operands, so that its own vector has no spare room.
    pub(super) operands: Vec<Operand>,
}

pub(super) struct OpenScope {
    pub(super) brace: Span,
    pub(super) labels: Vec<LabelId>,
}

impl Parser<'_> {
    /// A longer body takes the room with it, so that it is never in memory twice.
    const COPIED_INSTRUCTIONS: usize = 1 << 14;

    /// Reads from `{` to `}`, and closes the scope in which the caller has bound the parameters.
    pub(super) fn body(&mut self, function: FunctionId) -> Result<Body> {
        let brace = self.tokens.advance().span;
        let body = Body { instructions: std::mem::take(&mut self.room), ..Body::default() };
        let mut parser = BodyParser {
            parser: self,
            function,
            body,
            scopes: vec![OpenScope { brace, labels: Vec::new() }],
            label_uses: LabelUses::default(),
            location: None,
            locations: FxHashMap::default(),
            operands: Vec::new(),
        };
        while !parser.scopes.is_empty() {
            parser.statement()?;
        }
        parser.check_labels_are_defined()?;
        let mut body = parser.body;
        if body.instructions.len() <= Self::COPIED_INSTRUCTIONS {
            self.room = std::mem::take(&mut body.instructions);
            body.instructions = self.room.drain(..).collect();
        }
        body.instructions.shrink_to_fit();
        body.statements.shrink_to_fit();
        body.locations.shrink_to_fit();
        Ok(body)
    }
}

impl BodyParser<'_, '_> {
    fn statement(&mut self) -> Result<()> {
        let tokens = &mut self.parser.tokens;
        let first = tokens.current;
        let statement = match (first.kind, first.text) {
            (Kind::Name, _) => {
                let name = tokens.identifier("a statement")?;
                if tokens.eat(":") { self.label(name)? } else { self.instruction(first.span, None, name)? }
            }
            (_, "@") => self.guarded_instruction()?,
            (_, ".loc") => self.source_location()?,
            (_, ".alias") => Statement::Alias(self.parser.alias()?),
            (_, "{") => self.open_scope()?,
            (_, "}") => return self.close_scope(),
            (_, ".extern" | ".visible" | ".weak" | ".func") => {
                let linkage = tokens.linkage();
                if !tokens.at(".func") {
                    return tokens.unexpected("`.func`");
                }
                Statement::Declaration(self.parser.function_declaration(linkage)?)
            }
            (Kind::End, _) => {
                let brace = self.scopes.last().map_or(first.span, |scope| scope.brace);
                return Err(ParseError::new(brace, "this `{` is never closed"));
            }
            _ if tokens.at_variable() => return self.variables(),
            _ => match tokens.directive()? {
                Some(directive) => Statement::Directive(Box::new(directive)),
                None => return tokens.unexpected("a statement or `}`"),
            },
        };
        self.body.statements.push(statement);
        Ok(())
    }

    fn open_scope(&mut self) -> Result<Statement> {
        let brace = self.parser.tokens.advance();
        if self.scopes.len() > limits::SCOPE_DEPTH {
            return brace.fail(format!("scopes nest deeper than the limit of {}", limits::SCOPE_DEPTH));
        }
        self.scopes.push(OpenScope { brace: brace.span, labels: Vec::new() });
        self.parser.names.open_scope();
        Ok(Statement::OpenScope)
    }

    fn close_scope(&mut self) -> Result<()> {
        self.parser.tokens.advance();
        self.parser.names.close_scope();
        if let Some(scope) = self.scopes.pop() {
            self.resolve_labels(&scope)?;
        }
        if !self.scopes.is_empty() {
            self.body.statements.push(Statement::CloseScope);
        }
        Ok(())
    }

    fn variables(&mut self) -> Result<()> {
        for id in self.parser.variables(Linkage::Internal, Some(self.function))? {
            self.body.statements.push(Statement::Variable(id));
            let module = &mut self.parser.module;
            let (space, span) = (module[id].space, module[id].span);
            let function = &mut module.functions[self.function.0 as usize];
            // Calls had no use for `.param` before PTX 2.0: there it can only be the kernel's own.
            if space == StateSpace::Param && function.is_kernel && module.version < (2, 0) {
                if !function.listed_parameters().is_empty() {
                    return Err(ParseError::new(
                        span,
                        "this parameter belongs in the kernel's parameter list",
                    ));
                }
                function.parameters_in_body = true;
                function.parameters.push(id);
            }
        }
        Ok(())
    }

    fn source_location(&mut self) -> Result<Statement> {
        let (position, inlining) = self.parser.tokens.source_location()?;
        let mut location = Location { position, inlined_at: None, function_name: None };
        if let Some(Inlining { function_name, call }) = inlining {
            let earlier = self.locations.get(&call).copied();
            let outermost = Location { position: call, inlined_at: None, function_name: None };
            location.inlined_at = Some(earlier.unwrap_or_else(|| self.add_location(outermost)));
            location.function_name = Some(Box::new(function_name));
        }
        let id = self.add_location(location);
        self.location = Some(id);
        Ok(Statement::Location(id))
    }

    fn add_location(&mut self, location: Location) -> LocationId {
        let id = LocationId(self.body.locations.len() as u32);
        self.locations.insert(location.position, id);
        self.body.locations.push(location);
        id
    }
}
