package jq

import (
	_ "embed"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/itchyny/gojq"
)

//go:embed guards.jq
var guardText string

var guards = sync.OnceValue(func() []*gojq.FuncDef {
	query, err := gojq.Parse(guardText)
	if err != nil {
		panic(err)
	}
	return query.FuncDefs
})

// compileGuarded compiles a filter behind the definitions of guards.jq.
func compileGuarded(query *gojq.Query, b *budget) (*gojq.Code, error) {
	if err := reroute(reflect.ValueOf(query)); err != nil {
		return nil, err
	}
	query.FuncDefs = slices.Concat(guards(), query.FuncDefs)
	searching := func(name string, yield func(*search) gojq.Iter) gojq.CompilerOption {
		return gojq.WithIterFunction(name, 2, 2, func(v any, args []any) gojq.Iter {
			s, err := b.search(v, args[0], args[1])
			if err != nil {
				return gojq.NewIter(err)
			}
			return yield(s)
		})
	}
	return gojq.Compile(query,
		searching("_matches", (*search).matches),
		searching("_pieces", (*search).pieces),
		gojq.WithFunction("_grant", 1, 1, func(_ any, args []any) any { return b.need(number(args[0])) }),
		gojq.WithFunction("_size", 0, 0, func(v any, _ []any) any { return size(v) }),
		gojq.WithFunction("_pathSize", 0, 0, func(v any, _ []any) any { return pathSize(v) }),
		gojq.WithFunction("_productSize", 2, 2, func(_ any, args []any) any { return productSize(args[0], args[1]) }),
	)
}

// reroute makes operators and indexes, which no definition can hide, call the guards.
// It walks by reflection so that it misses no kind of node, in a later gojq either.
func reroute(v reflect.Value) (err error) {
	switch v.Kind() {
	case reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = reroute(v.Index(i))
		}
	case reflect.Pointer:
		if v.IsNil() {
			return nil
		}
		for i := 0; i < v.Elem().NumField() && err == nil; i++ {
			err = reroute(v.Elem().Field(i))
		}
		switch node := v.Interface().(type) {
		case *gojq.Func:
			return reserved(err, node.Name)
		case *gojq.FuncDef:
			return reserved(err, append([]string{node.Name}, node.Args...)...)
		case *gojq.Index:
			// An array as an index is searched for.
			if node.Start != nil && !node.IsSlice {
				node.Start = whole(node.Start)
			}
		case *gojq.PatternObject:
			if node.KeyQuery != nil {
				node.KeyQuery = whole(node.KeyQuery)
			}
		case *gojq.Query:
			rerouteOperator(node)
		}
	}
	return err
}

func rerouteOperator(q *gojq.Query) {
	var name string
	switch q.Op {
	case gojq.OpEq, gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe:
		// A comparison ends with the smaller operand, which is mostly the right one.
		q.Right = whole(q.Right)
		return
	case gojq.OpMul:
		name = "_multiply"
	case gojq.OpDiv:
		name = "_divide"
	case gojq.OpSub:
		name = "_subtract"
	case gojq.OpAssign:
		name = "_assign"
	default:
		return
	}
	*q = gojq.Query{FuncDefs: q.FuncDefs, Term: call(name, q.Left, q.Right)}
}

// reserved keeps a filter from calling a built-in behind its guard, and from replacing a guard.
// A parameter such as $_x also defines _x.
func reserved(err error, names ...string) error {
	for i, name := range names {
		if strings.HasPrefix(name, "_") || i > 0 && strings.HasPrefix(name, "$_") {
			return fmt.Errorf("%s: names of functions and parameters may not start with an underscore", name)
		}
	}
	return err
}

func call(name string, args ...*gojq.Query) *gojq.Term {
	return &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}
}

func whole(q *gojq.Query) *gojq.Query {
	return &gojq.Query{Left: q, Op: gojq.OpPipe, Right: &gojq.Query{Term: call("_whole")}}
}
