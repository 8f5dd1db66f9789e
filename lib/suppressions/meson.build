install_data('lsan.supp', 'valgrind.supp', install_dir: get_option('datadir') / 'gpuscope')
