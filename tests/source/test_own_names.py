import re

import pytest
from rewrite import add_comments, reformat, rename_variables
from source_notation import find_functions

from clonegraph.source.analysis import analyse
from clonegraph.source.languages import LANGUAGES

# A ° follows each occurrence of a name that the program owns.
PROGRAMS = {
    "python": """import numpy as np°
from math import gcd
class Bag°:
    def __init__(self, key°):
        self.held° = sorted(np°.ones(key°), key=abs)
    def weigh°(self, scale°=1):
        return f"{self.held°} {scale°:>3}", gcd(scale°, 2)
sum° = sum(Bag°(key°=2).weigh°(scale°=3))
print(sum°, np°.held)
""",
    "java": """import java.util.List;
class Bag° {
    int held°;
    Bag°(int held°) { this.held° = held°; }
    int weigh°(List<Bag°> bags°) {
        int size° = bags°.size(), max° = max(size°, 1);
        return Math.max(max°, bags°.get(0).held°) + weigh°(null);
    }
    @Override public void paint() { weigh°(null); }
}
""",
    "c": """#define LIMIT° 10
#define TWICE°(v°) (v° + LIMIT°) // twice
struct bag° { int held°; };
int weigh°(struct bag° *b°) {
    int abs° = TWICE°(b°->held°);
    return abs°;
}
int main() { return abs(weigh°(0)); }
""",
    "cpp": """struct Bag° {
    int held°;
    Bag°(int h°) : held°(h°) {}
    int size°() const { return held°; }
};
int main() {
    Bag° bag°(1);
    auto [count°, rest°] = std::count(a, b, 0);
    return bag°.size°() + count°;
}
""",
    "csharp": """using System;
class Bag° {
    public int Held° { get; set; }
    public Bag°(int held°) { Held° = held°; }
    static void Main() {
        var bag° = new Bag°(held°: 1);
        Console.WriteLine($"{bag°.Held°}", held: 2);
    }
}
""",
    "javascript": """const { join, sep: slash° } = require("path");
class Bag° {
    constructor(held°) { this.held° = held°; }
    weigh°() { return `${this.held°}${slash°}`; }
}
const make° = (length°, wide) => {
    return { length: length°.length, wide, bag: new Bag°(1).weigh°() };
};
""",
    "typescript": """import { join, sep as slash° } from "path";
interface Sized°<T°> { weigh°(scale°: T°): string; }
class Bag° implements Sized°<number> {
    constructor(private held°: number[]) {}
    weigh°(scale°: number = 1): string { return `${this.held°.length * scale°}${slash°}`; }
}
const make° = (length°?: string): Bag° => {
    return new Bag°([join(length°).length]);
};
""",
    "rust": """use std::cmp::max;
struct Bag°<'a> { held°: &'a [i32] }
impl<'a> Bag°<'a> {
    fn weigh°(&self, scale°: i32) -> i32 {
        let len° = self.held°.len();
        match self.held°.first() { Some(&top°) => max(top°, scale°), None => len° as i32 }
    }
}
fn main() {
    let bag° = Bag° { held°: &Vec::new() };
    (0..3).for_each(|n°| println!("{}", bag°.weigh°(n°)));
}
""",
    "go": """package main
import "fmt"
type Bag° struct{ held° int }
func (b° *Bag°) Weigh°(scale° int) int {
    return b°.held° * scale°
}
func main() {
    bag°, _ := Bag°{held°: 1}, 0
    fmt.Println(bag°.Weigh°(2))
}
""",
    "ruby": """class Bag°
  attr_reader :name
  def initialize(name, held°)
    @name, @held° = name, held°
  end
  def weigh°(scale: 1)
    @held°.map { |size°| "#{size°.size * scale}" }
  end
end
puts Bag°.new("a", []).weigh°(scale: 2)
""",
    "php": """<?php
class Bag° {
    public $held;
    public function weigh°($held°) {
        return $this->held . "$held° {$held°[0]}";
    }
}
function make°($count°) { return count($count°); }
echo (new Bag°)->weigh°(make°($argv));
""",
}
FUNCTIONS = {
    "python": [("__init__", 4, 5), ("weigh", 6, 7)],
    "java": [("Bag", 4, 4), ("weigh", 5, 8), ("paint", 9, 9)],
    "c": [("weigh", 4, 7), ("main", 8, 8)],
    "cpp": [("Bag", 3, 3), ("size", 4, 4), ("main", 6, 10)],
    "csharp": [("Bag", 4, 4), ("Main", 5, 8)],
    "javascript": [("constructor", 3, 3), ("weigh", 4, 4), ("make", 6, 8)],
    "typescript": [("constructor", 4, 4), ("weigh", 5, 5), ("make", 7, 9)],
    "rust": [("weigh", 4, 7), ("main", 9, 12)],
    "go": [("Weigh", 4, 6), ("main", 7, 10)],
    "ruby": [("initialize", 3, 5), ("weigh", 6, 8)],
    "php": [("weigh", 4, 6), ("make", 8, 8)],
}
every_language = pytest.mark.parametrize("language", LANGUAGES)


def program(language):
    return PROGRAMS[language].replace("°", "")


def marked_by_renaming(code, language):
    before, after = (re.split(r"(\w+)", text) for text in (code, rename_variables(code, language, seed=1)))
    return "".join(old + "°" * (old != new) for old, new in zip(before, after, strict=True))


@every_language
def test_renaming_changes_the_programs_own_names_and_no_others(language):
    assert marked_by_renaming(program(language), language) == PROGRAMS[language]


@pytest.mark.parametrize(
    "marked",
    [
        "def f°():\n    max° = 0\n    return max°\nprint(max(1, 2))",
        "def f°():\n    return input°()\ninput° = stdin.readline",
        "class A°:\n    def pop(self):\n        return self.rest.pop()",
        "class A°:\n    def pop°(self): pass\na° = A°()\na°.pop°()",
        "class A°:\n    def min°(self):\n        return min(self.min°())",
        "sys.stdin = a[i] = 1",
        "from math import gcd\ndef gcd(): pass",
    ],
)
def test_a_name_shared_with_a_library_is_owned_only_where_that_is_clear(marked):
    assert marked_by_renaming(marked.replace("°", ""), "python") == marked


def test_names_are_numbered_by_first_appearance():
    assert analyse("b = len(a)\na = b", "python").variables == [1, 0, 0, 0, 2, 0, 2, 0, 1]


@every_language
def test_a_renamed_copy_keeps_the_renamed_key_alone(language):
    original = analyse(program(language), language)
    for seed in range(5):
        renamed = analyse(rename_variables(program(language), language, seed), language)
        assert renamed.renamed_key == original.renamed_key
        assert renamed.copy_key != original.copy_key


@every_language
@pytest.mark.parametrize("edit", [reformat, add_comments])
def test_layout_and_comments_keep_the_copy_key(language, edit):
    code = program(language)
    edited = edit(code, language, 3)
    assert edited != code
    assert edited == edit(code, language, 3)
    assert analyse(edited, language).copy_key == analyse(code, language).copy_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("if a:\n f()\n g()", "if a:\n f()\ng()"),
        ("x = min(a)", "x = max(a)"),
        ("a = b = 1\nf(a, b)", "a = b = 1\nf(b, a)"),
        ("a = b = 1\nf(f'{a}')", "a = b = 1\nf(f'{b}')"),
    ],
)
def test_different_programs_get_different_keys(one, other):
    assert analyse(one, "python").renamed_key != analyse(other, "python").renamed_key


@every_language
def test_functions_are_found_with_their_lines_and_parse_alone(language):
    functions = find_functions(program(language).replace("\n", "\r\n"), language)
    assert [function[:3] for function in functions] == FUNCTIONS[language]
    assert {analyse(function.code, language).problem for function in functions} == {None}


def test_a_method_is_dedented_but_its_strings_are_not():
    (method,) = find_functions('class A:\n    def f():\n        def g(): pass\n        return """\n    x"""', "python")
    assert method.code == 'def f():\n    def g(): pass\n    return """\n    x"""'
