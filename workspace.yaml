load_from:
  - python_module:
      module_name: eventalign.definitions
      location_name: eventalign
