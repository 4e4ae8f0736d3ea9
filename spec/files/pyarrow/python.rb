# frozen_string_literal: true

require "fiddle"
require "json"

# Python inside this process, so that it can be given addresses.
module Python
  LIBRARY = Fiddle::Handle.new(ENV.fetch("LIBPYTHON"), Fiddle::RTLD_NOW | Fiddle::RTLD_GLOBAL)
  PRELUDE = <<~PYTHON
    import ast, ctypes, datetime, decimal, gc, json, sys, threading, traceback

    class NoPandas:  # pyarrow would import it, which takes longer than all the examples.
        def find_spec(name, *_):
            if name == "pandas": raise ImportError
    sys.meta_path.insert(0, NoPandas)
    import pyarrow as pa

    def run(code):
        try:
            *lines, last = ast.parse(code).body
            exec(compile(ast.Module(lines, []), "spec", "exec"), globals())
            return json.dumps([None, eval(ast.unparse(last), globals())], default=str)
        except BaseException:
            return json.dumps([traceback.format_exc(), None])

    NAME, api = b"arrow_array_stream", ctypes.pythonapi
    api.PyCapsule_New.restype, api.PyCapsule_GetPointer.restype = ctypes.py_object, ctypes.c_void_p
    def consume(address): return pa.ChunkedArray._import_from_c_capsule(api.PyCapsule_New(ctypes.c_void_p(address), NAME, None))
    def address_of(capsule): return api.PyCapsule_GetPointer(ctypes.py_object(capsule), NAME)
    def column(values, type=None): return pa.chunked_array([pa.array(values, type)])
    def raw(type, length, *buffers, **more):
        return pa.chunked_array([pa.Array.from_buffers(type, length, [None, *map(pa.py_buffer, buffers)], **more)])
  PYTHON

  class << self
    # Runs some lines, and gives the value of the last by way of JSON.
    def run(code)
      answer = call("PyObject_CallOneArg", @run, call("PyUnicode_FromString", "#{code}\0"))
      failure, value = JSON.parse(call("PyUnicode_AsUTF8", answer).to_s, allow_nan: true)
      failure ? raise(failure) : value
    end

    def start
      call("Py_InitializeEx", nil)
      call("PyRun_SimpleString", "#{PRELUDE}\0")
      @run = call("PyObject_GetAttrString", call("PyImport_AddModule", "__main__\0"), "run\0")
    end

    private

    def call(name, *arguments)
      types = [Fiddle::TYPE_VOIDP] * arguments.size
      Fiddle::Function.new(LIBRARY[name], types, Fiddle::TYPE_VOIDP, need_gvl: true).call(*arguments)
    end
  end
end
