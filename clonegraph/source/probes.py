"""A digest of how a language is analysed, so that a stored run can notice when a grammar or a table has changed.

Stored runs hold these digests: the programs below must never change.
"""

import json
from functools import cache

from xxhash import xxh3_64_hexdigest

from clonegraph.source.analysis import analyse
from clonegraph.source.languages import resolve_language

_LOOPS = """
  for (T i = 0; i < n; i++) { if (v[i] >= 1.5e3 && !n) s += v[i] << 2; else s = -s; } // note
  while (n > 0) { n--; } /* note */
  switch (n) { case 0x1F: s = 'c'; break; default: s = f(v, "a b\\n"); }
"""
_TRY = "try { s = n ? s : 0; } catch (E e) { g(e); }"
_C = "#include <stdio.h>\n#define M(a) (a + 1)\nstruct B { int k; };\nint f(int *v, int n) { struct B b; int s = b.k;"
_SCRIPT = "const {a, k: [b]} = o; let s = `a ${n}`, r = /a b/; for (const x of v) s = (y) => y?.k ?? x;"

PROBES = {
    "python": """import os.path as p
class B(A):
    '''note'''
    def f(self, v, n: int = 0x1F, *rest):
        a, self.k = [x ** 2 for x in v if x is not None], lambda y: -y  # note
        for i, x in enumerate(v[1:]):
            if (s := x) >= 1.5e3 and not n: s += i
            elif x not in a: s = f"a {n:>3}\\n"
        while n: n -= 1
        try:
            with p.open(s, mode='r') as h: return {h: True}
        except E as e: print(e, s)
""",
    "java": "import java.util.*;\nclass B { int k; @Override int f(List<int[]> v, int n) { int s = this.k;"
    f"{_LOOPS.replace('T', 'int')}{_TRY} for (var x : v) g(y -> y + x, B::f, null, true); return s; }} }}",
    "c": f"{_C}{_LOOPS.replace('T', 'int')} return M(s) + sizeof(b); }}\n",
    "cpp": f"{_C}{_LOOPS.replace('T', 'int')}{_TRY} std::vector<std::pair<int, int>> w(n);"
    'for (auto &[x, y] : w) std::cout << [&](int z) { return z + x; }(y) << R"(a b)" << nullptr; return s; }\n',
    "csharp": "using System;\nclass B { int K { get; set; } int f(List<int[]> v, int n) { var s = this.K;"
    f'{_LOOPS.replace("T", "int")}{_TRY} foreach (var x in v) g(y => y ?? x, $"a {{n}}", true); return s; }} }}',
    "javascript": f"import p from 'p';\nclass B {{ k = true; f(v, n = 1) {{ {_SCRIPT}"
    f"{_LOOPS.replace('T', 'let')} try {{ g(<I k={{s}} />); }} catch (e) {{ g(e); }} return this.k; }} }}",
    "typescript": "interface I<T> { k?: T }\nenum E { A = 1 }\nclass B { private k: I<string> | null = null;"
    f"f(v: number[], n: number = 1): any {{ {_SCRIPT}{_LOOPS.replace('T', 'let')} return this.k! as E; }} }}",
    "go": """package main
import "fmt"
type B struct{ k int }
func (b *B) f(v []int, n int) (s int) {
	a, c := map[string]bool{"a b\\n": true}, 'c' // note
	for i, x := range v[1:] { if y := x << 2; y >= 1.5e3 && !a[`a`] { s += i } else { s = -b.k } }
	for i := 0; i < n; i++ { defer func(z int) { fmt.Println(z, nil) }(i) }
	switch n { case 0x1F: s = c; default: s-- }
	return s
}
""",
    "rust": """use std::cmp::max;
struct B<'a> { k: &'a [i32] }
impl<'a> B<'a> {
    fn f(&self, v: Vec<Option<u8>>, mut n: usize) -> f64 {
        let (mut s, c) = (1.5e3, 'c'); // note
        for (i, x) in v.iter().enumerate() { if let Some(y) = x { s += y << i; } else { s = -s; } }
        while n > 0 && true { n -= 1; }
        match n { 0..=0x1F => println!("a {}\\n", c), m => g(|z| max(z, m), self.k)? }
        s as f64
    }
}
""",
    "ruby": """require 'set'
class B < A
  def f(v, n = 0x1F, key: nil)
    a, @k = %w[a b], { k: :s } # note
    v[1..].each_with_index { |x, i| if x >= 1.5e3 && !n then a += i else a = "a #{x}\\n" end }
    n -= 1 while n&.positive?
    case n when /a b/ then puts a else ->(y) { -y } end
  rescue E => e
    g(e, true) unless key
  end
end
""",
    "php": r"""<?php
use A\C;
class B { public $k = true; function f(array $v, $n = 0x1F) {
  [$a, $s] = ["a $n\n", 'c']; // note
  foreach ($v as $i => $x) { if ($x >= 1.5e3 && !$n) $s .= $v[$i]; else $s = -$this->k; }
  for ($i = 0; $i < $n; $i++) { switch ($n) { case 1: $s = fn($y) => $y ?? $a; break; default: echo C::D; } }
  try { return count($s); } catch (E $e) { g($e, null); }
} }
""",
}


@cache
def analysis_digest(language: str, *, structure: bool = False, layout: bool = False) -> str:
    """Covers the probe's tokens, own names and data flow, and the columns that the flags add."""
    language = resolve_language(language)
    row = analyse(PROBES[language], language, structure=structure, layout=layout)
    parts = [row.problem, row.tokens, row.variables, row.edges, row.structure, row.gaps]
    return xxh3_64_hexdigest(json.dumps(parts, sort_keys=True).encode())
