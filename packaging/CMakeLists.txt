# What `cmake --install` and `cpack` put in place. All of it is relocatable: the prefix is chosen at installation.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS aes_cluster)
install(TARGETS aes_cluster_library EXPORT aes_cluster INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS aes_cluster_provider LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/ossl-modules)
install(FILES ../include/aes_cluster.h TYPE INCLUDE)
install(FILES ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE ../README.md TYPE DOC)
install(DIRECTORY ../docs ../examples ../configs ../include ../jobs ../results TYPE DOC
  PATTERN __pycache__ EXCLUDE PATTERN logs EXCLUDE)
# The manual links to these.
foreach(folder src/cuda tests/cluster tests/sites)
  install(FILES ../${folder}/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR}/${folder})
endforeach()
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME aes_cluster)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/aes_cluster)
install(EXPORT aes_cluster NAMESPACE aes_cluster:: FILE aes_cluster-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(aes_cluster-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/aes_cluster-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(aes_cluster.pc.in aes_cluster.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/aes_cluster.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

configure_file(modulefile.in modulefile @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/modulefile
  DESTINATION share/modulefiles/aes_cluster RENAME ${PROJECT_VERSION})

add_custom_command(OUTPUT aes_cluster.1
  COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:aes_cluster> -DVERSION=${PROJECT_VERSION}
          "-DEMULATOR=${CMAKE_CROSSCOMPILING_EMULATOR}" -P ${CMAKE_CURRENT_SOURCE_DIR}/man_page.cmake
  DEPENDS aes_cluster aes_cluster.1.in man_page.cmake VERBATIM)
add_custom_target(man_page ALL DEPENDS aes_cluster.1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/aes_cluster.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME aes-cluster)
set(CPACK_PACKAGE_CONTACT "aes_cluster maintainers" CACHE STRING "The Maintainer field of the .deb")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "The program, a C library for data in GPU memory, and an OpenSSL provider.\nAll of them also work without a GPU.")
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "age, fuse3")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
