//! The grammar of expressions.

use super::Value;
use crate::data::Number;
use crate::parser::ir::Type;
use crate::trace::address;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(in crate::debugger) enum Expression {
    Literal(Value),
    Name(String),
    /// `shared[a]`, with the generic address at which that space starts; `[a]` and `*a` have none.
    Memory(Option<u64>, Box<Self>),
    Index(Box<[Self; 2]>),
    /// `.x`, as 0 to 3.
    Component(Box<Self>, u64),
    /// `.f32`
    As(Box<Self>, Type),
    Unary(char, Box<Self>),
    Binary(&'static str, Box<[Self; 2]>),
}

/// By how tightly they bind, the loosest first.
const OPERATORS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["@"],
    &["+", "-"],
    &["*", "/", "%"],
];
/// What begins a cast in C.
const C_TYPES: [&str; 9] = ["void", "bool", "char", "short", "int", "long", "unsigned", "float", "double"];
/// This bounds the depth of an expression, and so of whatever walks one.
const MOST_TERMS: usize = 100;

impl Expression {
    pub(in crate::debugger) fn parse(text: &str) -> Result<Self> {
        let mut parser = Parser { rest: text, terms: 0 };
        let expression = parser.binary(0)?;
        match parser.rest.trim() {
            "" => Ok(expression),
            rest if rest.starts_with('=') => {
                Err(parser.unexpected("an operator").help("`==` compares, and `set` assigns"))
            }
            _ => Err(parser.unexpected("an operator")),
        }
    }

    /// The names in it.
    pub(in crate::debugger) fn names(&self) -> Vec<&str> {
        match self {
            Self::Literal(_) => Vec::new(),
            Self::Name(name) => vec![name],
            Self::Memory(_, inner)
            | Self::Component(inner, _)
            | Self::As(inner, _)
            | Self::Unary(_, inner) => inner.names(),
            Self::Index(both) | Self::Binary(_, both) => both.iter().flat_map(Self::names).collect(),
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    terms: usize,
}

fn is_in_name(each: char) -> bool {
    each.is_ascii_alphanumeric() || matches!(each, '_' | '$')
}

impl<'a> Parser<'a> {
    fn unexpected(&self, wanted: &str) -> Error {
        match self.rest.trim() {
            "" => Error::new(format!("the expression ends where {wanted} should be")),
            rest => Error::new(format!("expected {wanted} at `{rest}`")),
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn word(&mut self) -> &'a str {
        let sigil = usize::from(self.rest.starts_with('%'));
        self.take(
            self.rest[sigil..].find(|each| !is_in_name(each)).map_or(self.rest.len(), |end| sigil + end),
        )
    }

    fn count_term(&mut self) -> Result<()> {
        self.terms += 1;
        if self.terms > MOST_TERMS {
            Err(Error::new(format!("an expression may have {MOST_TERMS} terms at most")))
        } else {
            Ok(())
        }
    }

    fn closed_by(&mut self, bracket: &str) -> Result<Expression> {
        let inner = self.binary(0)?;
        if self.eat(bracket) { Ok(inner) } else { Err(self.unexpected(&format!("`{bracket}`"))) }
    }

    fn binary(&mut self, loosest: usize) -> Result<Expression> {
        let mut left = self.unary()?;
        loop {
            let all =
                OPERATORS.iter().enumerate().flat_map(|(level, all)| all.iter().map(move |&it| (level, it)));
            let next =
                all.filter(|(_, it)| self.rest.trim_start().starts_with(it)).max_by_key(|(_, it)| it.len());
            let Some((level, operator)) = next.filter(|&(level, _)| level >= loosest) else {
                return Ok(left);
            };
            self.eat(operator);
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
    }

    fn unary(&mut self) -> Result<Expression> {
        self.count_term()?;
        self.rest = self.rest.trim_start();
        match self.rest.chars().next() {
            Some(operator @ ('-' | '!' | '~' | '&' | '*')) => {
                self.take(1);
                let inner = Box::new(self.unary()?);
                Ok(if operator == '*' {
                    Expression::Memory(None, inner)
                } else {
                    Expression::Unary(operator, inner)
                })
            }
            _ => self.primary().and_then(|primary| self.suffixes(primary)),
        }
    }

    fn primary(&mut self) -> Result<Expression> {
        if self.eat("(") {
            let inside = self.rest.trim_start();
            if inside.starts_with('@')
                || inside.split(|it| !is_in_name(it)).next().is_some_and(|it| C_TYPES.contains(&it))
            {
                let help = "`%r1.f32` is the same bits as another type, and `[%rd1].f32` or `shared[%r2].f32` memory";
                return Err(Error::new("there are no casts").help(help));
            }
            return self.closed_by(")");
        } else if self.eat("[") {
            return Ok(Expression::Memory(None, Box::new(self.closed_by("]")?)));
        } else if self.rest.starts_with(|each: char| each.is_ascii_digit()) {
            return self.number().map(Expression::Literal);
        }
        let name = self.word();
        let window = match name {
            "" => return Err(self.unexpected("a value")),
            "true" | "false" => return Ok(Expression::Literal((name == "true").into())),
            "inf" | "nan" => return Ok(Expression::Literal(Number::parse(name)?.into())),
            "global" | "const" | "param" => Some(None),
            "shared" => Some(Some(address::SHARED.start)),
            "local" => Some(Some(address::LOCAL.start)),
            _ => None,
        };
        Ok(match window {
            Some(window) if self.eat("[") => Expression::Memory(window, Box::new(self.closed_by("]")?)),
            Some(window) if self.rest.trim_start().starts_with(|it| it == '%' || is_in_name(it)) => {
                Expression::Memory(window, Box::new(self.binary(0)?))
            }
            _ => Expression::Name(name.to_owned()),
        })
    }

    fn number(&mut self) -> Result<Value> {
        let (bytes, is_hex) = (self.rest.as_bytes(), self.rest.starts_with("0x"));
        let goes_on = |at: usize| match bytes[at] {
            b'.' => !bytes.get(at + 1).is_some_and(u8::is_ascii_alphabetic),
            b'+' | b'-' => !is_hex && bytes[at - 1].eq_ignore_ascii_case(&b'e'),
            byte => is_in_name(byte.into()),
        };
        let text = self.take((1..bytes.len()).find(|&at| !goes_on(at)).unwrap_or(bytes.len()));
        let bits = |prefix, digits| {
            u128::from_str_radix(text.strip_prefix(prefix).filter(|it| it.len() == digits)?, 16).ok()
        };
        match (bits("0f", 8), bits("0d", 16)) {
            (Some(bits), _) => Ok(Value::new(Type::F32, bits)),
            (_, Some(bits)) => Ok(Value::new(Type::F64, bits)),
            _ => Number::parse(text).map(Value::from),
        }
    }

    fn suffixes(&mut self, mut expression: Expression) -> Result<Expression> {
        loop {
            expression = if self.eat("[") {
                Expression::Index(Box::new([expression, self.closed_by("]")?]))
            } else if self.eat(".") {
                self.count_term()?;
                let word = self.word();
                match ["x", "y", "z", "w"].iter().position(|&it| it == word) {
                    Some(nth) => Expression::Component(Box::new(expression), nth as u64),
                    None => Expression::As(Box::new(expression), Value::type_named(word)?),
                }
            } else {
                return Ok(expression);
            };
        }
    }
}
