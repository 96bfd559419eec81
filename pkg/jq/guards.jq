# These definitions stand in front of every built-in that can turn a small value into a huge one, or walk a
# value that shares its parts, in one step that nothing could interrupt. Each first asks for the bytes that
# the step may take. `_raw` is, each time, the built-in that the next definition hides.

def _need(bytes): if _grant(bytes) then . else halt end;
def _whole: _need(_size);
def _text(factor): _need(if type == "string" then _size * factor else _size end);
def _reach(p): path(p) as $p | _need($p | _pathSize) | getpath($p);
def _crossed($other): _need(_size as $a | ($other | _size) as $b | $a + $b + $a * $b / 256);
def _sortable: _need(_size + if type == "array" then length * 128 else 0 end);
def _keyed(f): map([f]) | _sortable;

# Operators. Like the built-ins, they take their right operand first.
def _raw(a; b): _multiply(a; b); def _multiply(a; b): b as $b | a as $a | _need(_productSize($a; $b)) | _raw($a; $b);
def _raw(a; b): _divide(a; b); def _divide(a; b): _raw(a | _text(16); b);
def _raw(a; b): _subtract(a; b);
def _subtract(a; b): b as $b | a as $a
  | if $a | type == "array" then _need($b | _size * (1 + ($a | length) / 256)) end | _raw($a; $b);

# Paths: setting an index makes an array of that length.
def _raw(p; f): _assign(p; f); def _assign(p; f): _raw(_reach(p); f);
def _raw(p; f): _modify(p; f); def _modify(p; f): _raw(_reach(p); f);
def _raw(p; v): setpath(p; v); def setpath(p; v): _raw(p | _need(_pathSize); v);
def _raw(p): pick(p); def pick(p): _raw(_reach(p));
def _raw(f): fromstream(f); def fromstream(f): _raw(f | _need(.[0] | _pathSize));
def _raw(p): getpath(p); def getpath(p): _raw(p | _whole);
def _raw(p): delpaths(p); def delpaths(p): _raw(p | _whole);
def del(p): delpaths([path(p)]);
def nth($n): .[$n | _whole];

# Encoding and decoding. Formats and string interpolation call these too.
def _raw: tostring; def tostring: _whole | _raw;
def _raw: tojson; def tojson: _whole | _raw;
def _raw: fromjson; def fromjson: _text(32) | _raw;
def _raw: tonumber; def tonumber: _text(128) | _raw;
def _raw: explode; def explode: _text(16) | _raw;
def _raw(f): format(f); def format(f): _need(_size * 4) | _raw(f);
def _tohtml: format("html"); def _touri: format("uri"); def _tourid: format("urid");
def _tocsv: format("csv"); def _totsv: format("tsv"); def _tosh: format("sh");
def _tobase64: format("base64"); def _tobase64d: format("base64d");
def _raw(f): strftime(f); def strftime(f): _raw(f | _text(256));
def _raw(f): strflocaltime(f); def strflocaltime(f): _raw(f | _text(256));

# Joining and splitting.
def _raw: add; def add: _whole | _raw;
def add(f): [f] | add;
def _raw: flatten; def flatten: _whole | _raw;
def _raw(n): flatten(n); def flatten(n): _whole | _raw(n);
def _raw(s): join(s); def join($s): _need(_size + length * ($s | _size)) | _raw($s);
def _raw(s): split(s); def split(s): _text(16) | _raw(s);
def _raw: transpose; def transpose: _need(length * ([0, .[]? | arrays | length] | max // 0) * 16) | _raw;

# Ordering and looking up.
def _raw: sort; def sort: _sortable | _raw;
def _raw: unique; def unique: _sortable | _raw;
def _raw: min; def min: _whole | _raw;
def _raw: max; def max: _whole | _raw;
def sort_by(f): _sort_by(_keyed(f));
def group_by(f): _group_by(_keyed(f));
def unique_by(f): _unique_by(_keyed(f));
def min_by(f): _min_by(_keyed(f));
def max_by(f): _max_by(_keyed(f));
def _raw(x): bsearch(x); def bsearch(x): _raw(x | _whole);
def _raw(x): contains(x); def contains(x): x as $x | if type != "string" then _crossed($x) end | _raw($x);
def inside(x): . as $part | x | contains($part);
def _raw(x): indices(x); def indices(x): x as $x | _text(16) | _crossed($x) | _raw($x);
def _raw(x): index(x); def index(x): x as $x | _text(16) | _crossed($x) | _raw($x);
def _raw(x): rindex(x); def rindex(x): x as $x | _text(16) | _crossed($x) | _raw($x);
def IN(s): any((s | _whole) == .; .);
def IN(source; s): any((source | _whole) == s; .);
def _raw(s; key): INDEX(s; key); def INDEX(s; key): _raw(s; key | _whole);
def INDEX(key): INDEX(.[]; key);
def JOIN($index; s; key): s | [., $index[key | _whole]];
def JOIN($index; s; key; f): JOIN($index; s; key) | f;
def JOIN($index; key): [JOIN($index; .[]; key)];
def _raw(n; x): jn(n; x); def jn(n; x): _raw(n | _need(length); x);
def _raw(n; x): yn(n; x); def yn(n; x): _raw(n | _need(length); x);

# Regular expressions, on searches that can be interrupted.
def match($re; $flags): _matches($re; $flags);
def test($re; $flags): isempty(_pieces($re; $flags) | select(length > 1)) | not;
def capture($re; $flags): _matches($re; $flags) | .captures | _captures;
def scan($re; $flags): _matches($re; $flags + "g") | if .captures[0] then .captures | map(.string) else .string end;
def split($re; $flags): [_pieces($re; $flags + "g")[0]];
# The nth output takes the nth replacement for each match.
def sub($re; s; $flags): [_pieces($re; $flags)] as $all
  | ($all[:-1] | map(.[0] as $before | .[1] | [$before + s]) | transpose) as $versions
  | if $versions == [] then . else $versions[] | add + $all[-1][0] end;
def test($re): if $re | type == "array" then test($re[0]; $re[1]) else test($re; null) end;
def match($re): if $re | type == "array" then match($re[0]; $re[1]) else match($re; null) end;
def capture($re): if $re | type == "array" then capture($re[0]; $re[1]) else capture($re; null) end;
def scan($re): scan($re; null);
def splits($re; $flags): split($re; $flags)[];
def splits($re): splits($re; null);
def sub($re; s): sub($re; s; null);
def gsub($re; s; $flags): sub($re; s; $flags + "g");
def gsub($re; s): sub($re; s; "g");
.
