//! Constant expressions, evaluated as they are read.
//!
//! Where `ptxas` and the manual differ, this follows `ptxas`: shift counts wrap at 64, a remainder is
//! unsigned, bitwise operators keep a sign that both sides have, and `?:` has the type of the arm it picks.

use std::cmp::Ordering;

use super::lexer::{Kind, Token};
use super::literal::{self, Value};
use super::tokens::Tokens;
use crate::error::Result;
use crate::ir::Constant;
use crate::limits;

impl Tokens<'_> {
    #[inline]
    pub(super) fn constant(&mut self) -> Result<Constant> {
        // Nearly every constant is a lone literal, and a table may hold millions.
        if self.current.kind == Kind::Number && matches!(self.next_byte(), Some(b',' | b';' | b']')) {
            return literal::value(self.advance()).map(Constant::from);
        }
        self.conditional(0).map(Constant::from)
    }

    pub(super) fn integer_constant(&mut self) -> Result<i64> {
        let start = self.current.span;
        match self.constant()? {
            Constant::Integer(bits) => Ok(bits as i64),
            _ => self.fail_from(start, "expected an integer, found a float"),
        }
    }

    /// The `+ 4` that may follow a name; 0 if it doesn't.
    #[inline]
    pub(super) fn offset(&mut self) -> Result<i64> {
        if self.at("-") {
            return self.current.fail("a negative offset is written `+-`, as in `[base+-4]`");
        }
        if self.eat("+") { self.integer_constant() } else { Ok(0) }
    }

    fn conditional(&mut self, depth: usize) -> Result<Value> {
        let condition = self.binary(0, depth)?;
        if !self.at("?") {
            return Ok(condition);
        }
        let operator = self.advance();
        let if_true = self.conditional(depth + 1)?;
        self.expect(":")?;
        match (condition, if_true, self.conditional(depth + 1)?) {
            (Value::Integer { bits, .. }, Value::Integer { .. }, if_false @ Value::Integer { .. })
            | (Value::Integer { bits, .. }, Value::Double(_), if_false @ Value::Double(_)) => {
                Ok(if bits != 0 { if_true } else { if_false })
            }
            _ => operator.fail("`?` takes an integer, then two integers or two floats"),
        }
    }

    /// A chain of the operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8, depth: usize) -> Result<Value> {
        let mut left = self.unary(depth)?;
        while let Some(level) = precedence(self.current).filter(|&level| level > floor) {
            let operator = self.advance();
            left = apply_binary(operator, left, self.binary(level, depth + 1)?)?;
        }
        Ok(left)
    }

    fn unary(&mut self, depth: usize) -> Result<Value> {
        if depth > limits::EXPRESSION_DEPTH {
            let limit = limits::EXPRESSION_DEPTH;
            return self.current.fail(format!("this expression nests deeper than the limit of {limit}"));
        }
        if literal::is_literal(self.current) {
            return literal::value(self.advance());
        }
        let operator = match self.current.text {
            "+" | "-" | "!" | "~" => self.advance(),
            "(" => {
                self.advance();
                if !self.at(".s64") && !self.at(".u64") {
                    let value = self.conditional(depth + 1)?;
                    return self.expect(")").map(|()| value);
                }
                let cast = self.advance();
                self.expect(")")?;
                cast
            }
            _ => return self.unexpected("a number"),
        };
        apply_unary(operator, self.unary(depth + 1)?)
    }
}

fn precedence(token: Token<'_>) -> Option<u8> {
    if token.kind != Kind::Punctuation {
        return None;
    }
    Some(match token.text {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | ">" | "<=" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => return None,
    })
}

fn apply_unary(operator: Token<'_>, operand: Value) -> Result<Value> {
    Ok(match (operator.text, operand) {
        (_, Value::Single(_)) => return single_in_expression(operator),
        ("+", _) => operand,
        ("-", Value::Double(value)) => Value::Double(-value),
        (_, Value::Double(_)) => return operator.fail(format!("{operator} takes an integer")),
        ("-", Value::Integer { bits, signed }) => Value::Integer { bits: bits.wrapping_neg(), signed },
        ("!", Value::Integer { bits, .. }) => truth(bits == 0),
        ("~", Value::Integer { bits, .. }) => Value::Integer { bits: !bits, signed: false },
        (cast, Value::Integer { bits, .. }) => Value::Integer { bits, signed: cast == ".s64" },
    })
}

fn apply_binary(operator: Token<'_>, left: Value, right: Value) -> Result<Value> {
    match (left, right) {
        (Value::Integer { bits: a, signed }, Value::Integer { bits: b, signed: b_signed }) => {
            let is_shift = matches!(operator.text, "<<" | ">>");
            apply_to_integers(operator, a, b, signed && (b_signed || is_shift))
        }
        (Value::Double(a), Value::Double(b)) => apply_to_floats(operator, a, b),
        (Value::Single(_), _) | (_, Value::Single(_)) => single_in_expression(operator),
        _ => operator.fail(format!("{operator} can't mix an integer with a float")),
    }
}

fn apply_to_integers(operator: Token<'_>, a: u64, b: u64, signed: bool) -> Result<Value> {
    let bits = match operator.text {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" | "%" if b == 0 => return division_by_zero(operator),
        "/" if signed => (a as i64).wrapping_div(b as i64) as u64,
        "/" => a / b,
        "%" => return Ok(Value::Integer { bits: a % b, signed: false }),
        "<<" => a.wrapping_shl(b as u32),
        ">>" if signed => (a as i64).wrapping_shr(b as u32) as u64,
        ">>" => a.wrapping_shr(b as u32),
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "&&" => return Ok(truth(a != 0 && b != 0)),
        "||" => return Ok(truth(a != 0 || b != 0)),
        _ => return compare(operator, Some(if signed { (a as i64).cmp(&(b as i64)) } else { a.cmp(&b) })),
    };
    Ok(Value::Integer { bits, signed })
}

fn apply_to_floats(operator: Token<'_>, a: f64, b: f64) -> Result<Value> {
    Ok(Value::Double(match operator.text {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" if b == 0.0 => return division_by_zero(operator),
        "/" => a / b,
        _ => return compare(operator, a.partial_cmp(&b)),
    }))
}

fn compare(operator: Token<'_>, order: Option<Ordering>) -> Result<Value> {
    Ok(truth(match operator.text {
        "==" => order.is_some_and(Ordering::is_eq),
        "!=" => order.is_none_or(Ordering::is_ne),
        "<" => order.is_some_and(Ordering::is_lt),
        "<=" => order.is_some_and(Ordering::is_le),
        ">" => order.is_some_and(Ordering::is_gt),
        ">=" => order.is_some_and(Ordering::is_ge),
        _ => return operator.fail(format!("{operator} takes integers")),
    }))
}

fn truth(holds: bool) -> Value {
    Value::Integer { bits: holds.into(), signed: true }
}

fn division_by_zero(operator: Token<'_>) -> Result<Value> {
    operator.fail("division by zero in a constant expression")
}

fn single_in_expression(operator: Token<'_>) -> Result<Value> {
    operator.fail(format!("{operator} can't be applied to a `0f` literal"))
}
